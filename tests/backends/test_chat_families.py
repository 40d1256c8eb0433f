"""Each family of chat models gives, through our cache and LoRA weights, what transformers gives without a cache."""

from copy import deepcopy
from types import SimpleNamespace

import pytest
import torch
import transformers
from chat_families import FAMILIES, SIZES, save_family
from programs import assert_refused, dynfact

from dynfact import Model, Search, TermLearning, Translator
from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.adaptation.adadpi.starting_weights import starting_weights
from dynfact.backends.chat import joined_cache
from dynfact.backends.chat.attention import tapping
from dynfact.backends.chat.generation import Generator, Request
from dynfact.backends.chat.reading import run
from dynfact.backends.protocol import Lesson, Query, Settled
from dynfact.decoding.monitor import Watch
from dynfact.errors import DynfactError

PAIR = ("en", "de")
EARLIER = [Settled("dog is big.", "hund ist hoch."), Settled("it is old.", "Das Haus ist alt.")]
OPENINGS = {"qwen3": "\n</think>\n\n", "gpt_oss": "<|channel|>final<|message|>"}


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    original = save_family(request.param, folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return SimpleNamespace(name=request.param, original=original, tokenizer=tokenizer, model=Model(*PAIR, folder))


def own_tokens(family, messages, reply=""):
    text = family.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)  # fmt: skip
    return family.tokenizer.encode(text + OPENINGS.get(family.name, "") + reply, add_special_tokens=False)


@torch.no_grad()
def own_log_probs(network, prompt, reply):
    """reply × vocabulary"""
    return network(torch.tensor([prompt + reply[:-1]]), use_cache=False).logits[0, -len(reply) :].log_softmax(-1)


def request_for(prompt, limit, watch=None):
    given = len(prompt.tokens) - prompt.tokens_before(prompt.reply_start)
    return Request(prompt.tokens, prompt.tokens_before(prompt.request_start), limit, lambda _: False, watch, given)


def assert_conversation_is_transformers_own(family, backend, original):
    """The context grows, terms come and go, and the window moves on. Returns the tokens read for each prompt."""
    generator, passes, counts = Generator(backend.network, ()), [], []
    backend.network.register_forward_hook(lambda _, args, output: passes.append((args[0].numel(), output.logits)))
    for query, context, watch in [
        (Query("dog is big.", hints=(("dog", "hund"),)), [], None),
        (Query("it is old."), EARLIER[:1], Watch()),
        (Query("dog."), EARLIER, None),
        (Query("big."), EARLIER[1:], Watch(pause=lambda score: True)),
    ]:
        messages = backend.chat.messages(query, context)
        prompt = backend.chat.tokens(messages)
        assert prompt.tokens == own_tokens(family, messages)
        passes.clear()
        (written,) = generator.generate([request_for(prompt, 3, watch)])
        expected = own_log_probs(original, prompt.tokens, written.tokens)
        torch.testing.assert_close(passes[-1][1][0, -1].log_softmax(-1), expected[-1], atol=2e-4, rtol=0)
        assert written.tokens == expected.argmax(1).tolist()
        assert written.log_probs == pytest.approx(expected.amax(1).tolist(), abs=2e-4)
        assert (0 < written.uncertainty < 1) == bool(watch)
        counts.append((sum(count for count, _ in passes), len(prompt.tokens)))
    return counts


def test_translation_with_and_without_context_is_transformers_own(family):
    counts = assert_conversation_is_transformers_own(family, family.model.backend(Search()).for_document(), family.original)  # fmt: skip
    read, length = counts[2]
    assert (read < length - 30) == (family.name != "jamba")  # the instruction was not read again


def assert_batches_are_transformers_own(backend, original):
    """Three conversations go on from their replies, in another order. Returns the shapes of each turn's passes."""
    generator, passes, turns = Generator(backend.network, ()), [], []
    backend.network.register_forward_pre_hook(lambda _, args: passes.append(tuple(args[0].shape)))
    asked = [(Query("dog is big."), EARLIER), (Query("it is old.", prefix="Das Haus"), EARLIER[1:]), (Query("big."), [])]  # fmt: skip
    requests = [request_for(backend.chat.tokens(backend.chat.messages(*it)), limit) for it, limit in zip(asked, (2, 7, 4), strict=True)]  # fmt: skip
    requests[2] = requests[2]._replace(prompt=requests[2].prompt[-5:], reusable=0)  # within any sliding window
    for _ in range(2):
        passes.clear()
        following = []
        for request, written in zip(requests, generator.generate(requests), strict=True):
            prompt = request.prompt[: len(request.prompt) - request.given]
            expected = own_log_probs(original, prompt, written.tokens)
            assert written.tokens[request.given :] == expected.argmax(1).tolist()[request.given :]
            assert written.log_probs == pytest.approx(expected[range(len(expected)), written.tokens].tolist(), abs=2e-4)
            prompt = [*prompt, *written.tokens, 20, 21]
            following.insert(0, request._replace(prompt=prompt, reusable=len(prompt) - 1, given=0))
        requests = following
        turns.append(list(passes))
    return turns


def test_a_batch_is_transformers_own_and_finished_rows_leave_it_with_their_caches(family, monkeypatch):
    monkeypatch.setattr(joined_cache, "_SPARE_TOKENS", 2)
    first, second = assert_batches_are_transformers_own(family.model.backend(Search()).for_document(), family.original)
    assert first[3:] == second[3:] == [(3, 1), (2, 1), (2, 1), (1, 1), (1, 1), (1, 1)]
    assert (second[:3] == [(1, 3)] * 3) == (family.name != "jamba")


@pytest.mark.parametrize("family", ["lfm2"], indirect=True)
def test_a_cache_of_an_unknown_kind_goes_singly(family, monkeypatch):
    monkeypatch.setattr(joined_cache, "_KNOWN_LAYERS", joined_cache._KNOWN_LAYERS[:1])
    first, _ = assert_batches_are_transformers_own(family.model.backend(Search()).for_document(), family.original)
    assert {rows for rows, _ in first} == {1}


def test_a_reply_is_scored_as_transformers_scores_it(family):
    backend, query = family.model.backend(Search()).for_document(), Query("it is old.")
    messages, space = backend.chat.messages(query, EARLIER[:1]), " " if "mistral" in family.name else ""
    prompt, whole = own_tokens(family, messages), own_tokens(family, messages, f"{space}Das Haus{FAMILIES[family.name].end}")  # fmt: skip
    reply = whole[len(prompt) :]
    expected = own_log_probs(family.original, prompt, reply)[range(len(reply)), reply]
    loss = backend.losses([Lesson(query, "Das Haus", EARLIER[:1])]).item()
    assert loss == pytest.approx(-expected.sum().item(), abs=1e-3)
    ((candidate,),) = backend.draft([[EARLIER[0], Query(query.source, prefix="Das Haus")]])
    assert candidate.text.startswith("Das Haus")
    assert candidate.log_probs[: len(reply) - 1] == pytest.approx(expected[:-1].tolist(), abs=2e-4)
    assert backend.align("it is old.", "Das Haus").sum(1)[[0, -1]] == pytest.approx(1, abs=1e-4)


def test_learnt_lora_weights_act_as_if_merged_into_transformers_model(family):
    settings, shared = TermLearning(), family.model.backend(Search())
    integrator = Integrator(shared, settings, starting_weights(shared, settings))
    lesson = Lesson(Query("dog is big."), "baum ist hoch.")
    before = shared.losses([lesson])
    for focused in (True, False):
        first, last = integrator.learn([lesson], 2, 3e-3, focused)
        assert last < first
    merged, weights = deepcopy(family.original), integrator.lora.weights
    for layer in {name[:-2] for name in weights}:
        change = weights[f"{layer}.B"] @ weights[f"{layer}.A"] * integrator.lora.scale
        assert change.any(), layer  # no weights sit where text does not reach
        merged.get_decoder().get_submodule(layer[layer.index("layers.") :]).weight.data += change
    assert_conversation_is_transformers_own(family, integrator.backend, merged)
    assert shared.losses([lesson]) == before


@pytest.mark.parametrize("family", ["gemma2", "gemma3", "lfm2"], indirect=True)
def test_the_tap_sees_transformers_own_attention_weights(family):
    tokens, original = list(range(10, 50)), deepcopy(family.original)
    original.set_attn_implementation("eager")
    with torch.no_grad(), tapping() as tap:
        run(family.model.network, tokens)
    expected = original(torch.tensor([tokens]), output_attentions=True).attentions
    for layer, weights in zip(tap.seen, expected, strict=True):
        torch.testing.assert_close(tap.scores(layer, slice(None)).softmax(-1), weights[0])


@pytest.mark.parametrize("family", ["lfm2"], indirect=True)
def test_a_layer_without_attention_cannot_be_watched(family):
    with pytest.raises(DynfactError, match="layer 1 has no attention: choose from 0"):
        Translator(*PAIR, model=family.model, adapt=TermLearning(layer=1)).translate(["dog"])


def translate_with(name, architecture, config, folder):
    save_family(name, folder, FAMILIES["lfm2"]._replace(architecture=architecture, config=config))
    (folder / "in.md").write_text("a *dog*\n")
    (folder / "terms.tsv").write_text("dog\thund\n")
    flags = ["-s", "en", "-t", "de", "--model", folder, "--glossary", folder / "terms.tsv", "--adapt=terms"]
    return dynfact("translate", folder / "in.md", *flags)


def test_a_model_with_no_attention_at_all_translates(tmp_path):
    config = {"hidden_size": 16, "vocab_size": SIZES["vocab_size"], "num_hidden_layers": 1, "state_size": 4}
    result = translate_with("falcon_mamba", "FalconMambaForCausalLM", config, tmp_path)
    assert (result.returncode, bool(result.stdout.strip())) == (0, True), result.stderr
    backend = Model(*PAIR, tmp_path).backend(Search()).for_document()
    assert_batches_are_transformers_own(backend, transformers.AutoModelForCausalLM.from_pretrained(tmp_path))


def test_a_model_that_keeps_its_state_to_itself_is_refused(tmp_path):
    config = {name: size for name, size in SIZES.items() if name != "head_dim"} | {"num_hidden_layers": 3}
    result = translate_with("recurrent_gemma", "RecurrentGemmaForCausalLM", config, tmp_path)
    assert_refused(result, "recurrent_gemma models are not supported")
