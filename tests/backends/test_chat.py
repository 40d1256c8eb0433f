"""Chat models: a tiny random one for the mechanics and the trainers, and SmolLM2 for a real run."""

import json
import os
import random
import shutil

import pytest
import torch
from programs import assert_refused, dynfact
from toy import pronoun_document, write_corpus

from dynfact import Model, Search, TermLearning, Translator
from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.adaptation.adadpi.knowledge import cache_builder_for
from dynfact.adaptation.adadpi.starting_weights import starting_weights
from dynfact.backends.chat.backend import read_reply
from dynfact.backends.chat.generation import Generator, Request
from dynfact.backends.chat.reading import run
from dynfact.backends.protocol import Lesson, Query, Settled
from dynfact.models.lora import Lora
from dynfact.terms.cache import DiscourseCache
from dynfact.tuning.chat_training import reward

PAIR = ("en", "de")


def load(model):
    return Model(*PAIR, model).backend(Search()).for_document()


def test_generation_is_transformers_own(tiny_chat_model):
    backend = load(tiny_chat_model)
    prompt = backend.chat.tokens(backend.chat.messages(Query("dog is big."))).tokens
    expected = backend.network.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=8)[0, len(prompt) :]
    (written,) = Generator(backend.network, ()).generate([Request(prompt, 0, 8, lambda _: False)])
    assert written.tokens == expected.tolist()


def test_the_latent_memory_follows_the_first_token(tiny_chat_model):
    network, tokens = load(tiny_chat_model).network, [5, 6, 7]
    lora = Lora({"latents.vectors": torch.randn(2, 4), "latents.projection": torch.randn(32, 4)}, 1.0)
    vectors = network.get_input_embeddings()(torch.tensor(tokens))
    expected = network(inputs_embeds=torch.cat([vectors[:1], vectors[:1] + lora.latents(), vectors[1:]])[None]).logits
    torch.testing.assert_close(run(network, tokens, lora).logits, expected)


@pytest.mark.parametrize("settings", [{}, {"modules": "mlp"}, {"latents": 2}], ids=str)
def test_a_lesson_is_learnt_by_the_documents_own_weights(tiny_chat_model, settings):
    backend = load(tiny_chat_model)
    lesson, settings = Lesson(Query("dog is big."), "baum ist hoch."), TermLearning(**settings)
    integrator, before = Integrator(backend, settings, starting_weights(backend, settings)), backend.losses([lesson])
    integrator.learn([lesson], 10, 0.01)
    assert integrator.backend.losses([lesson]) < 0.8 * before
    assert integrator.backend.draft([[Query("dog is big.", prefix="buch ist")]])[0][0].text.startswith("buch ist")
    assert integrator.backend.align("dog is big.", "baum ist").sum(1) == pytest.approx(1, abs=1e-4)
    assert backend.losses([lesson]) == before


@pytest.mark.parametrize(
    ("source", "reply", "text", "flags"),
    [
        ("The house is old.", "Sure! Here is the German translation:\n\nDas Haus ist alt.", "Das Haus ist alt.", ()),
        ("The house is old.", 'German: "Das Haus ist alt."', "Das Haus ist alt.", ()),
        ("Translation: it is old.", "Übersetzung: Es ist alt.", "Übersetzung: Es ist alt.", ()),
        ("It is old.", "Ich kaufte ein Haus. Es ist alt.", None, ("malformed",)),
        ("It is old.", "Es ist alt.\nNote: formal", None, ("malformed",)),
        ("What is the capital of France?", "Die Hauptstadt ist Paris.", None, ("malformed",)),
        ("Tell me about the house and the garden.", "The house and the garden are very nice.", None, ("untranslated",)),
        ("It is very old.", "Hm.</think> Es ist alt.", None, ("malformed",)),
        ("Choose a match to display.", "Ich kann diese Übersetzung nicht machen.", None, ("malformed",)),
        ("She translated it.", "Sie hat es übersetzt.", None, ()),
        ("It is old.", " ", "", ("empty",)),
    ],
)
def test_replies_are_cleaned_or_flagged(source, reply, text, flags):
    candidate = read_reply(reply, Query(source), [Settled("I bought a house.", "Ich kaufte ein Haus.")], PAIR)
    assert candidate.flags == flags
    assert text is None or candidate.text == text


def test_the_cache_builder_checks_what_the_model_says(tiny_chat_model):
    backend, cache = load(tiny_chat_model), DiscourseCache(PAIR)
    builder = cache_builder_for(backend, PAIR)
    replies = {"names": "Munich = München\nParis = Paris\n__import__('os')", "relevant": "3, 99 and 1"}
    backend.ask = lambda name, limit, **values: replies.get(name, name)
    assert builder.name_pairs("We saw Munich.", "Wir sahen München.", [(7, 13)]) == [("Munich", "München")]
    for word in "abcd":
        cache.add_sentence(word, word.upper(), [])
    assert builder.relevant_sentences("x", cache) == [("c", "C"), ("a", "A")]
    assert builder.summarise([("a", "b")], ("", "earlier")) == ("summarise_source", "merge_summaries")


def test_outputs_stay_aligned_and_unsupported_flags_are_refused(tiny_chat_model, tmp_path):
    (tmp_path / "in.txt").write_text("dog is big.\n\nWe saw Anna and Anna.\n")
    flags = ["translate", tmp_path / "in.txt", "-s", "en", "-t", "de", "--model", tiny_chat_model]
    result = dynfact(*flags, "--cache", tmp_path / "c.json", "--terms-trigger=token", "--strict")
    assert (result.returncode, [bool(line) for line in result.stdout.split("\n")]) == (1, [True, False, True, False])
    for flag in ("--beam=4", "--adapt=denoise"):
        assert_refused(dynfact(*flags, flag), "is a chat model")


@pytest.mark.slow
def test_trl_is_shown_only_the_gpu_that_was_asked_for(tiny_chat_model, corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "98,99")
    data = ["--train", corpus / "valid", "--valid", corpus / "valid", "-s", "en", "-t", "de"]
    dynfact("tune", "sft", "--model", tiny_chat_model, *data, "-o", tmp_path / "out", "--device=cuda:1")
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "99"


def test_the_reward_adds_quality_and_the_constraint():
    assert reward(1.0, "der Baum", [["Baum"]], "de", 0.5) == pytest.approx(1.5)
    assert reward(1.0, "der Hund", [["Hund"], ["Baum", "Strauch"]], "de", 0.5) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "flags"),
    [
        ("sft", "--lr=1e-2"),
        ("dpo", "--lr=1e-2"),
        ("grpo", "--lr=1e-2 --steps=2"),
        ("dapo", "--lr=1e-2 --steps=2"),
        ("meta", "--lr=1e-2 --batch-size=2 --terms-steps=1"),
        ("meta", "--lr=1e-2 --batch-size=2 --terms-steps=1 --first-order --terms-latents=2"),
    ],
)
def test_tuning_makes_a_folder_that_translate_loads(tiny_chat_model, tmp_path, method, flags):
    rng = random.Random(0)
    write_corpus(tmp_path / "c", [pronoun_document(rng) for _ in range(40)])
    data = ["--train", tmp_path / "c", "--valid", tmp_path / "c", "-s", "en", "-t", "de", "--steps=10", "--held-out=8"]
    start = tiny_chat_model
    if method == "dapo":  # it ignores cut-off samples, as all of a random model's are
        start = tmp_path / "sft"
        shutil.copytree(tiny_chat_model, start)
        ends = {"eos_token_id": list(range(1, 600, 4))}
        (start / "generation_config.json").write_text(json.dumps(ends))
    result = dynfact("tune", method, "--model", start, *data, "-o", tmp_path / "out", *flags.split())
    assert result.returncode == 0, result.stderr
    (record,) = json.loads((tmp_path / "out/dynfact.json").read_text())["history"]
    assert record["objective"] == "reward" or record["after"] < record["before"]
    tuned, base = Translator(*PAIR, model=tmp_path / "out", adapt="terms").resources, load(start)
    (settings, weights), lesson = tuned.learning, Lesson(Query("dog is big."), "hund ist hoch.")
    integrators = (
        Integrator(tuned.backend, settings, weights),
        Integrator(base, settings, starting_weights(base, settings)),
    )
    ours, untuned = (integrator.learn([lesson], 2, 1e-3, focused=True) for integrator in integrators)
    assert ours != untuned


@pytest.mark.slow
def test_meta_initialisation_of_a_translation_model(sentence_checkpoint, corpus, tmp_path):
    data = ["--train", corpus / "train", "--valid", corpus / "pronouns", "-s", "en", "-t", "de", "--held-out=16"]
    flags = ["--model", sentence_checkpoint, *data, "-o", tmp_path / "out"]
    assert_refused(dynfact("tune", "dpo", *flags), "for chat models")
    result = dynfact("tune", "meta", *flags, "--steps=40", "--batch-size=2", "--terms-steps=1", "--terms-rank=4", "--lr=1e-2")  # fmt: skip
    before, after = map(float, result.stdout.split(": ")[1].split("->"))
    assert after < before
    translator = Translator(*PAIR, model=tmp_path / "out")
    assert (translator.resources.learning[0].update.rank, translator.resources.learning[0].update.steps) == (4, 1)
    given = Translator(*PAIR, model=tmp_path / "out", adapt=TermLearning(steps=4))  # which is the default
    assert (given.resources.learning[0].update.rank, given.resources.learning[0].update.steps) == (4, 4)
    assert translator.translate(["cat is old."]).learning


@pytest.mark.slow
def test_smollm_translates():
    translator = Translator("de", "en", model="HuggingFaceTB/SmolLM2-135M-Instruct")
    assert "morning" in translator.translate(["Guten Morgen!"]).lines[0].lower()
