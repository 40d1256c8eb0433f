"""Adapting to a translation memory. The toy model says hund for dog, and the memory says baum."""

import json
import random
from dataclasses import replace

import pytest
import torch
from backends import Identity, parse, resources_of
from programs import assert_refused, dynfact
from toy import VARIANTS, changed, snapshot, tiny_model, variant_id

from dynfact import Checks, Denoising, DynfactError, Model, Retrieval, Translator
from dynfact.adaptation.retrieval import key_cache
from dynfact.adaptation.retrieval.key_cache import KeyCache, copied_words
from dynfact.adaptation.retrieval.retriever import Recollection, Retriever, choose_pairs
from dynfact.backends.protocol import Query
from dynfact.decoding.neighbours import Neighbours, Table, Voters
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source
from dynfact.jobs.translating import translate_files
from dynfact.memory.translation_memory import open_memory
from dynfact.models.ragged import Ragged
from dynfact.translation import loop
from dynfact.translation.documents import translate_documents

PAIR = ("en", "de")
MEMORY = {"dog is big.": "baum ist hoch.", "dog is red.": "baum ist rot.", "dog is new.": "baum ist neu."}


@pytest.fixture(scope="module")
def model(sentence_checkpoint):
    return Model(*PAIR, sentence_checkpoint)


@pytest.fixture
def translate(sentence_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in MEMORY.items()))
    (tmp_path / "in.txt").write_text("dog is big.\ndog is old.\ncat is small.\n")
    return lambda *flags: dynfact("translate", "in.txt", "-s", "en", "-t", "de", "--model", sentence_checkpoint, *flags)


def test_the_memorys_word_reaches_a_new_sentence_and_no_other(translate):
    assert translate("--memory=m.tsv").stdout == "baum ist hoch.\nbaum ist alt.\nkatze ist klein.\n"
    assert translate("--memory=m.tsv", "--adapt=off").stdout == "baum ist hoch.\nhund ist alt.\nkatze ist klein.\n"


def test_tuning_on_the_pairs_changes_the_translation_and_not_the_model(model):
    before, adapt = snapshot(model.network), Retrieval(by="tuning", steps=40, lr=0.3)
    assert Translator(*PAIR, model=model, memory=MEMORY, adapt=adapt).translate(["dog is old."]).lines == [
        "baum ist alt."
    ]
    assert not changed(before, snapshot(model.network))


def test_an_unrelated_memory_changes_nothing_and_costs_no_keys(model, monkeypatch):
    monkeypatch.setattr(key_cache, "read_pairs", lambda *_: pytest.fail("keys were computed"))
    unrelated, lines = {"the big old tree near a door is gone.": "pforte pforte."}, ["dog is old.", "cat is big."]
    assert Translator(*PAIR, model=model, memory=unrelated).translate(lines).lines == [
        "hund ist alt.",
        "katze ist hoch.",
    ]


def test_the_glossary_wins_over_near_and_exact_matches_but_not_over_a_correction(model):
    translator = Translator(*PAIR, model=model, memory=MEMORY, glossary={"dog": "buch"})
    segments = translator.translate(["dog is old.", "dog is big."]).segments
    assert [(segment.text, segment.flags) for segment in segments] == [("buch ist alt.", ()), ("buch ist hoch.", ())]
    with translator.document() as document:
        document.learn("dog is big.", "haus ist hoch.")
        assert document.translate("dog is big.").text == "haus ist hoch."


def test_a_correction_reaches_the_next_similar_sentence_and_the_newer_one_wins(model):
    translator = Translator(*PAIR, model=model)
    with translator.document() as document:
        assert document.translate("dog is big.").text == "hund ist hoch."
        for word in ("baum", "buch"):
            document.learn("dog is big.", f"{word} ist hoch.")
            assert document.translate("dog is old.").text == f"{word} ist alt."
    assert translator.translate(["dog is old."]).lines == ["hund ist alt."]


def test_what_was_released_with_a_memory_keeps_working(model, translate, tmp_path):
    translation = Translator(*PAIR, model=model, memory=tmp_path / "m.tsv").translate(["dog is old.", "tree"])
    assert translation.learning is None
    assert translate("--memory=m.tsv", "--terms-memory-lr=0.02", "--report=r.json").returncode == 0
    report = json.loads((tmp_path / "r.json").read_text())
    assert list(report["settings"]["adapt"]) == ["TermLearning"]
    assert report["documents"][0]["learning"]["losses"]


def test_a_document_is_the_same_alone_beside_others_and_in_small_windows(model, monkeypatch):
    rng, nouns = random.Random(0), ["dog", "cat", "book"]
    documents = [
        [f"{rng.choice(nouns)} is {rng.choice(['old', 'small'])}." for _ in range(size)] for size in (70, 3, 5)
    ]
    together = Translator(*PAIR, model=model, memory=MEMORY).translate_documents(documents)
    monkeypatch.setattr(loop, "GUIDED_WINDOW", 64)
    assert [
        Translator(*PAIR, model=model, memory=MEMORY, batch_size=7).translate(lines) for lines in documents
    ] == together
    assert not any("hund" in line for translation in together for line in translation.lines)


def test_several_memories_a_store_and_a_previous_version(translate, tmp_path):
    (tmp_path / "other.tsv").write_text("dog is big.\tganz hoch.\n")
    assert dynfact("memory", "add", "store", "m.tsv", "-s", "en", "-t", "de").returncode == 0
    assert translate("--memory=store").stdout == translate("--memory=m.tsv").stdout
    assert translate("--memory=other.tsv", "--memory=store").stdout.startswith("ganz hoch.\n")
    assert translate("--memory=store", "--memory=other.tsv").stdout.startswith("baum ist hoch.\n")
    (tmp_path / "old.en").write_text("dog is big.\ncat is small.\n")
    (tmp_path / "old.de").write_text("buch ist hoch.\nmieze ist klein.\n")
    assert translate("--previous", "old.en", "old.de").stdout == "buch ist hoch.\nbuch ist alt.\nmieze ist klein.\n"
    assert_refused(translate("--previous", "old.en", "old.de", "-o", "old.de"), "overwrite the input")


def test_the_reports_show_matches_differences_and_bands(translate, tmp_path):
    (tmp_path / "m.tsv").write_text("dog is big.\tbaum <script>x</script> & hoch.\n")
    for name in ("r.json", "r.html"):
        assert translate("--memory=m.tsv", "--adapt=off", "--report", name).returncode == 0
    report, page = json.loads((tmp_path / "r.json").read_text()), (tmp_path / "r.html").read_text()
    segments = report["documents"][0]["segments"]
    assert [segment["match"] for segment in segments] == [100, 75, 50]
    assert segments[1]["matches"][0]["differences"] == [
        ["same", "dog is "],
        ["removed", "big"],
        ["added", "old"],
        ["same", "."],
    ]
    assert {band: words for band, words in report["summary"]["words_by_match"].items() if words} == {
        "100%": 3,
        "75–84%": 3,
        "50–74%": 3,
    }
    assert "dog is <del>big</del><ins>old</ins>." in page
    assert ("75–84%" in page, page.count("<script>")) == (True, 1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--adapt=memory", "needs --memory"),
        ("--memory-trust=2", "needs --memory"),
        ("--memory=m.tsv --adapt=off --memory-trust=2", "needs --adapt memory"),
        ("--memory=m.tsv --memory-trust=0", "above 0"),
        ("--memory=gone.tmx", "gone.tmx"),
    ],
)
def test_mistakes_are_refused(translate, flags, cause):
    assert_refused(translate(*flags.split()), cause)


def test_tuning_and_denoising_exclude_each_other(model):
    with pytest.raises(DynfactError, match="choose one"):
        Translator(*PAIR, model=model, adapt=(Denoising(), Retrieval(by="both")))


def test_a_chat_model_gets_the_pairs_as_turns_of_its_prompt(tiny_chat_model):
    memory = {"dog is big and red.": "baum ist hoch und rot.", "a tree": "ein baum"}
    translator = Translator(*PAIR, model=tiny_chat_model, memory=memory, checks=Checks(term_repairs=False))
    chat, prompts = translator.resources.backend.chat, []
    tokens = chat.tokens
    chat.tokens = lambda messages: prompts.append(messages) or tokens(messages)
    translator.translate(["dog is big."])
    _, question, answer, request = (message["content"] for message in prompts[0])
    assert ("dog is big and red." in question, answer, "dog is big." in request) == (
        True,
        "baum ist hoch und rot.",
        True,
    )


@pytest.mark.parametrize("variant", VARIANTS[:8] + VARIANTS[-6:], ids=variant_id)
@pytest.mark.parametrize("blended", [False, True], ids=["scratch", "blended"])
def test_every_architecture_follows_a_pair_that_it_has_read(variant, blended):
    model, pair = tiny_model(variant, blended), ("dog is big", "katze ist neu rot")
    retriever = Retriever(model, Retrieval(trust=30))
    [([(neighbours, _)], _)] = retriever.adapt(
        [(Recollection(retriever, open_memory([[pair]], PAIR)), pair[:1], pair[:1])]
    )
    source, target = retriever.keys.tokenise(pair)
    found = search_documents(model, [[Source(source, neighbours=neighbours)], [Source(source)]], SearchSettings(beam=2))
    assert [hypotheses[0].tokens == target for hypotheses in found] == [True, False]


def test_keys_are_computed_once_and_the_cache_is_bounded(monkeypatch):
    read, work = [], key_cache.read_pairs
    monkeypatch.setattr(key_cache, "read_pairs", lambda *given: read.append(len(given[1])) or work(*given))
    first, second, third = ((f"{noun} is big", "hund ist hoch") for noun in ("dog", "cat", "book"))
    cache = KeyCache(tiny_model(), most_bytes=2 * 4 * 16 * 2)  # two pairs of four keys, in half precision
    tables = [cache.table(pairs) for pairs in ([first, second], [first], [third], [first, third], [second])]
    assert read == [2, 0, 1, 0, 1]
    torch.testing.assert_close(tables[0].log_probs[4:], tables[4].log_probs)


def test_tables_that_are_made_together_equal_each_alone():
    pairs = [("dog is big", "hund ist hoch"), ("it is", "er ist alt neu"), ("cat is red old", "katze")]
    lists, model = [pairs[:2], pairs[:0:-1]], tiny_model(blended=True)
    for together, own in zip(KeyCache(model).tables(lists), lists, strict=True):
        found, expected = dict(vars(together)), dict(vars(KeyCache(model).table(own)))
        assert found.pop("words") == expected.pop("words")
        torch.testing.assert_close(found, expected, atol=2e-3, rtol=0)
        for number, (source, _) in enumerate(own):
            attended = together.attended[together.pairs == number].unique()
            assert {together.words[word] for word in attended} <= key_cache.stems_of(source)


@pytest.mark.parametrize(
    ("similarity", "there", "may_copy", "wins"),
    [(0.99, -5.0, True, True), (0.3, -3.0, True, False), (0.99, -0.1, True, False), (0.99, -5.0, False, False)],
    ids=["near", "far", "translates what the sentence lacks", "copies what the sentence lacks"],
)
def test_a_vote_wins_or_leaves_the_model_alone(similarity, there, may_copy, wins):
    before = torch.tensor([[0.9, 0.095, 0.005]] * 2).log()
    one = torch.tensor([1])
    table = Table(
        keys=torch.tensor([[1.0, 0]]),
        centre=torch.zeros(2),
        tokens=2 * one,
        log_probs=torch.tensor([there]),
        pairs=0 * one,
        words=["", "24"],
        attended=0 * one[None],
        shares=torch.ones(1, 1),
        copies=one,
    )
    neighbours = Neighbours(table, torch.tensor([[0.8, 1.5, 0.7]]), torch.tensor([True, may_copy]))
    keys = Ragged.dense(torch.tensor([[[similarity, (1 - similarity**2) ** 0.5]]] * 2))
    Voters([neighbours, None]).add_votes(keys, after := before.clone())
    assert after.exp().sum(1).tolist() == pytest.approx([1, 1])
    assert torch.equal(after[1], before[1])
    assert after[0].argmax() == 2 if wins else torch.allclose(after[0], before[0])


def test_recall_takes_the_near_match_and_covers_rare_words_within_its_budget():
    filler = {f"the report number {number} is ready now": f"Bericht {number}" for number in range(60)}
    wanted = {"the valve is open now": "1", "clean the gasket": "2", "a flange": "3"}
    memory, sentence = open_memory([filler | wanted], PAIR), "the valve is open now , gasket flange"
    assert list(choose_pairs(memory, [sentence], 0)) == ["the valve is open now"]
    assert choose_pairs(memory, [sentence], 2) == wanted


def test_pairs_are_given_to_the_model_with_the_sentences_stand_ins():
    backend, memory = Identity(), open_memory([{"Hello {user}, welcome back.": "Hallo {user}, willkommen."}], PAIR)
    resources = replace(resources_of(backend, memory=memory), retriever=Retriever(None, Retrieval()))
    translate_documents(resources, [[["Hello {name}, welcome home."]]], ["1"])
    assert backend.passages[0] == [
        Query("Hello [1], welcome home.", examples=(("Hello [1], welcome back.", "Hallo [1], willkommen."),))
    ]


@pytest.mark.parametrize(
    ("source", "alone", "expected"),
    [
        ("The key for Paul expires after 24 months.", "Pauls verfällt nach 24 Monaten.", ((), ("without-memory",))),
        ("The key for Anna never expires after 24 months.", "Er verfällt nie nach 24 Monaten.", ((), ("without-memory",))),
        ("The lock for Anna expires after 24 months.", "", (("same-as-match",), ())),
        ("A key for Anna expires after 24 months.", "", ((), ())),
    ],
)  # fmt: skip
def test_an_old_fact_is_repaired_or_flagged(source, alone, expected):
    old = "Der Schlüssel für Anna verfällt nach 24 Monaten."
    backend = Identity()
    backend.answer = lambda query: old if query.examples else alone
    memory = open_memory([{"The key for Anna expires after 24 months.": old}], PAIR)
    resources = replace(resources_of(backend, memory=memory), retriever=Retriever(None, Retrieval()))
    lines = [[source], ["The key for Anna expires after 24 months"]]
    segment, without_stop = translate_documents(resources, [lines], ["1"])[0].translation.segments
    assert (segment.flags, segment.repairs) == expected
    assert without_stop.text == old.removesuffix(".")


def test_a_translation_without_the_memory_gets_the_sources_ending_too():
    backend, memory = Identity(), open_memory([{"The door is shut now.": "Die Tür ist zu."}], PAIR)
    backend.answer = lambda query: "Die Tür ist zu." if query.examples else "Die Tür ist nicht zu."
    resources = replace(resources_of(backend, memory=memory), retriever=Retriever(None, Retrieval()))
    (translated,) = translate_documents(resources, [[["The door is not shut now"]]], ["1"])
    assert translated.translation.lines == ["Die Tür ist nicht zu"]


def test_copied_words_are_numbers_and_names(t5):
    tokenizer = t5.vocabulary.target
    tokens = tokenizer.encode("Text in Oslo: +30% für OK.")
    words = copied_words("Text in Oslo gains 30% for OK.", tokens, tokenizer)
    assert (len(words), set(words)) == (len(tokens) + 1, {"", "oslo", "30", "ok"})


def test_exact_matches_are_found_through_markup_and_across_paragraphs(tmp_path):
    units = [
        ("Run <ph>&lt;code>ls -l&lt;/code></ph> now.", "Jetzt <ph>&lt;code>ls -l&lt;/code></ph> starten."),
        (
            'Click <bpt i="1">&lt;b></bpt>Save<ept i="1">&lt;/b></ept>.',
            'Auf <bpt i="1">&lt;b></bpt>Sichern<ept i="1">&lt;/b></ept> klicken.',
        ),
        ("Close the lid. Wait a minute.", "Deckel schließen. Eine Minute warten."),
        ("See https://example.org for more.", "Mehr unter https://example.org."),
    ]
    body = "".join(
        f'<tu><tuv xml:lang="en"><seg>{source}</seg></tuv><tuv xml:lang="de"><seg>{target}</seg></tuv></tu>'
        for source, target in units
    )
    (tmp_path / "m.tmx").write_text(f"<tmx><body>{body}</body></tmx>", encoding="utf-8")
    (tmp_path / "in.txt").write_text(
        "Run `ls -l` now. Click **Save**.\n\nWait a minute. See https://example.org for more.\n"
    )
    resources = resources_of(backend := Identity(), memory=open_memory([tmp_path / "m.tmx"], PAIR))
    ((_, text, _),) = translate_files(resources, [parse(tmp_path / "in.txt", "markdown", PAIR)])
    assert (
        text
        == "Jetzt `ls -l` starten. Auf **Sichern** klicken.\n\nEine Minute warten. Mehr unter https://example.org.\n"
    )
    assert not backend.seen
