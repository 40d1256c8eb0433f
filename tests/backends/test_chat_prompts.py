"""What a chat model is given, and what is made of what it says."""

from importlib.resources import files
from types import SimpleNamespace

import pytest
import torch
from chat_families import ASSISTANT, CHATML, FAMILIES, INST, LLAMAS, QWENS, VOCABULARY, make_tokenizer, template
from hypothesis import given
from hypothesis import strategies as st
from transformers import DynamicCache, Qwen3Config
from transformers.modeling_outputs import CausalLMOutputWithPast

from dynfact.backends.chat import generation
from dynfact.backends.chat.backend import ChatBackend
from dynfact.backends.chat.prompting import Chat
from dynfact.backends.protocol import Query, Settled
from dynfact.errors import DynfactError

PAIR = ("en", "de")
PLAIN, THINKING = template(CHATML, ASSISTANT), template(CHATML, ASSISTANT + "<think>\n")


@pytest.fixture(scope="module", params=["gemma2", "qwen3_5", "mistral", "legacy"])
def chat(request):
    if request.param == "legacy":  # it begins a word after every marker
        return Chat(make_tokenizer(LLAMAS, INST, legacy=True), PAIR)
    return Chat(make_tokenizer(FAMILIES[request.param].tokenizer, FAMILIES[request.param].template), PAIR)


def rendered(chat, messages, **options):
    return chat.tokenizer.apply_chat_template(messages, add_generation_prompt=True, enable_thinking=False, **options)


def conversation(chat, text):
    return chat.messages(Query(text, hints=((text, text),), summary=text), [Settled(text, text)])


@given(st.lists(st.sampled_from(["dog", "the", " ", "\n", "ü", "猫", "<b>", "<", ".", "$source {{ 1 }}"])).map("".join))
def test_a_prompt_is_tokenised_as_the_tokenizer_does(chat, text):
    messages = conversation(chat, text)
    assert chat.tokens(messages).tokens == rendered(chat, messages)["input_ids"]


def test_markers_in_a_text_stay_text(chat):
    markers = {text: number for text, number in chat.tokenizer.get_added_vocab().items() if text != "<b>"}
    messages = conversation(chat, f"a{''.join(markers)}b {' '.join(markers)} c")
    plain, marked = (chat.tokens(it).tokens for it in (conversation(chat, "dog"), messages))
    assert [it for it in marked if it in markers.values()] == [it for it in plain if it in markers.values()]
    assert chat.decode(marked).count(messages[-1]["content"]) == 1


def test_every_published_template_that_trl_has_gives_a_reply_without_an_open_thought():
    paths = [it for it in files("trl").joinpath("chat_templates").iterdir() if it.name.endswith(".jinja")]
    tokenizer, refused = make_tokenizer(QWENS, ""), []
    for path in (it for it in paths if "_training" not in it.name and "_v" not in it.name):
        tokenizer.chat_template = path.read_text(encoding="utf-8")
        try:
            chat = Chat(tokenizer, PAIR)
        except DynfactError as error:
            refused.append((path.name, "takes no plain messages" in str(error)))
            continue
        text = chat.tokens(chat.messages(Query("dog", prefix="Hund"), [Settled("cat", "Katze")])).text
        assert 0 <= text.find("one sentence at a time") < text.find("dog") < text.find("Hund"), path.name
        assert "Katze" in text and text.rfind("<think>") <= text.rfind("</think>"), path.name
    assert sorted(refused) == [(f"{name}.jinja", True) for name in ("idefics2", "idefics3", "llava_next", "smolvlm")]


def test_an_instruction_is_not_lost_in_a_template_that_ignores_the_system():
    chat = Chat(make_tokenizer(QWENS, template(f"'' if role == 'system' else {CHATML}", ASSISTANT)), PAIR)
    assert "one sentence at a time" in chat.tokens(chat.messages(Query("dog"))).text


@pytest.mark.parametrize(("tag", "name"), [("pt-BR", "Brazil"), ("zh-Hant", "Traditional"), ("sr-Latn", "Latin")])
def test_a_prompt_names_the_script_and_the_region(tag, name):
    tokenizer = make_tokenizer(QWENS, PLAIN)
    assert name in Chat(tokenizer, ("en", tag)).messages(Query("dog"))[-1]["content"]
    assert name in Chat(tokenizer, (tag, "en")).messages(Query("dog"))[0]["content"]


def test_a_prompt_asks_for_the_form_of_address(chat):
    requests = {it: chat.messages(Query("Are you?", formality=it))[-1]["content"] for it in ("formal", "informal", None)}  # fmt: skip
    assert " formal" in requests["formal"] and " informal" in requests["informal"] and "formal" not in requests[None]


class Scripted(torch.nn.Module):
    """Goes on with the first reply of the script that begins as its own has. Its cache holds the tokens themselves."""

    config, generation_config, device = Qwen3Config(), SimpleNamespace(eos_token_id=None), "cpu"

    def __init__(self, tokenizer, script):
        super().__init__()
        self.tokenizer, self.script = tokenizer, script

    def get_input_embeddings(self):
        return SimpleNamespace(embedding_dim=1)

    def forward(self, ids, cache, **_):
        cache = cache or DynamicCache()
        read, _ = cache.update(*[ids.view(1, 1, -1, 1)] * 2, 0)
        said = self.tokenizer.decode(read.flatten()).rpartition(ASSISTANT)[2]
        reply = next(it for it in self.script if it.startswith(said))
        following = self.tokenizer.encode(reply.removeprefix(said) + "<|im_end|>")[0]
        is_answer = said.endswith("\n") and reply.removeprefix(said).startswith("Das")
        logits = torch.zeros(1, 1, VOCABULARY).index_fill(2, torch.tensor(following), 7.0 if is_answer else 9.0)
        return CausalLMOutputWithPast(logits=logits, cache=cache)


def draft(chat_template, *script, source="The house is old.", tokenizer=QWENS, pair=PAIR):
    tokenizer = make_tokenizer(tokenizer, chat_template)
    backend = ChatBackend(Scripted(tokenizer, script), Chat(tokenizer, pair), batch_size=1)
    return backend.draft([[Query(source)]])[0][0], backend


ANSWER = "Das Haus ist alt."
REASONING = "The user wants German.\nSo: house is Haus.\n" * 3


@pytest.mark.parametrize("tokenizer", [QWENS, QWENS._replace(plain="")], ids=["markers", "spelt out"])
@pytest.mark.parametrize(
    ("chat_template", "script", "repairs"),
    [
        (THINKING, [f"<think>\n\n</think>\n\n{ANSWER}"], ()),
        (THINKING, [f"<think>\n{REASONING}</think>\n\n{ANSWER}", f"<think>\n\n</think>\n\n{REASONING}"], ("retried",)),
        (THINKING, [f"<think>\n\n</think>\n\nWell.</think>\n{ANSWER}"], ()),
        (PLAIN, [f"<think>\n{REASONING}</think>\n\n{ANSWER}"], ()),
        (PLAIN, [f"[THINK]{REASONING}[/THINK]\n{ANSWER}"], ()),
        (PLAIN, [f"Here is the translation:\n{ANSWER}"], ("preamble",)),
    ],
    ids=["skips its thought", "thinks anyway", "closes it twice", "opens its own", "other markers", "preamble"],
)
def test_reasoning_stays_out_of_the_translation_and_its_probabilities(chat_template, script, repairs, tokenizer):
    candidate, backend = draft(chat_template, *script, tokenizer=tokenizer)
    assert (candidate.text, candidate.flags, candidate.repairs) == (ANSWER, (), repairs)
    first, *others = candidate.log_probs
    assert len(others) == len(backend.chat.encode(ANSWER)) and first < -0.4 and -0.1 < min(others) < 0


def test_a_thought_that_never_ends_is_closed(monkeypatch):
    monkeypatch.setattr(generation, "LONGEST_THOUGHT", 5)
    candidate, _ = draft(PLAIN, "<think>" + "1" * 99, f"<think>11111</think>{ANSWER}")
    assert (candidate.text, candidate.flags) == (ANSWER, ())


def test_a_source_may_speak_of_thought_markers():
    candidate, _ = draft(PLAIN, "Nach <think> kommt </think>.", source="After <think> comes </think>.")
    assert (candidate.text, candidate.flags) == ("Nach <think> kommt </think>.", ())


def test_a_preamble_may_name_the_language_without_its_region():
    assert draft(PLAIN, "Portuguese: A casa e velha.", pair=("en", "pt-BR"))[0].text == "A casa e velha."
