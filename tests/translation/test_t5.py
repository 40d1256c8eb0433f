"""A real model on the faults that users of translation tools report."""

import platform
import re
import shlex

import pytest
from programs import ROOT, dynfact, spawn
from toy import best_hypotheses

from dynfact import TermLearning, Translator
from dynfact.backends.protocol import Query
from dynfact.backends.transformer import LIKELY, TransformerBackend, omission_chance
from dynfact.decoding.settings import SearchSettings

pytestmark = pytest.mark.slow

SMALL = "google-t5/t5-small"


@pytest.fixture(scope="module")
def translator():
    return Translator("en", "de", model=SMALL)


def one(translator, line):
    return translator.translate([line]).segments[0]


def test_the_readmes_first_command(tmp_path):
    readme = (ROOT / "README.md").read_text()
    command, *arguments = shlex.split(re.search(r"^scripts/run translate .*", readme, re.M)[0])
    arguments = [ROOT / argument if argument.startswith("examples/") else argument for argument in arguments]
    result = spawn(ROOT / command, *arguments, cwd=tmp_path)
    assert result.stdout == re.search(r"```output\n(.*?)```", readme, re.S)[1], result.stderr


def test_a_near_match_keeps_the_memorys_wording_and_the_sources_facts():
    wanted = {
        "The warranty expires after 36 months.": "Die Gewährleistung erlischt nach 36 Monaten.",
        "The warranty expires after 24 months": "Die Gewährleistung erlischt nach 24 Monaten",
        "Check the seal on the right side for leaks.": "Prüfen Sie die Dichtung auf der rechten Seite auf Undichtigkeiten.",
        "Ask Peter for the spare part.": "Bitten Sie Peter um das Ersatzteil.",
        "The housing is not sealed.": "Das Gehäuse ist nicht abgedichtet.",
    }
    more = {
        "Ask Maria for the spare part.": "Bitten Sie Maria um das Ersatzteil.",
        "The housing is sealed.": "Das Gehäuse ist abgedichtet.",
    }
    translator = Translator("en", "de", model=SMALL, memory=[ROOT / "examples/pump.tsv", more])
    assert translator.translate(list(wanted)).lines == list(wanted.values())


def test_several_sentences_on_a_line():
    translator = Translator("en", "de", model=SMALL, context=0)
    assert re.fullmatch(
        r"Anna \w+.*\. Dr\. Roth blieb\. Es \w+\.", one(translator, "Anna left. Dr. Roth stayed. It rained.").text
    )


def test_lines_without_words_are_copied(translator):
    lines = translator.translate(["Hello.", "", " ", "-", "Thank you."]).lines
    assert lines[:4] == ["Hallo.", "", " ", "-"]
    assert "ank" in lines[4]


@pytest.mark.parametrize(
    ("line", "kept", "german"),
    [
        ("Łukasz met 李明 in São Paulo 😀.", ["Łukasz", "李明", "São Paulo", "😀"], "traf"),
        ("Dvořák and Erdoğan have a room of 20 m² in Αθήνα.", ["Dvořák", "Erdoğan", "m²", "Αθήνα"], "und"),
        ("Hi {name}, %d files are <b>ready</b>.", ["{name}", "%d", "<b>", "</b>"], "Dateien"),
        (
            "Pay €30 at https://example.org/a or mail user@example.org.",
            ["€", "30", " https://example.org/a ", "user@example.org"],
            "oder",
        ),
        (
            "It writes </s> and <extra_id_0> and <|im_end|> and @@ here.",
            ["</s>", "<extra_id_0>", "<|im_end|>", "@@"],
            "und",
        ),
        (
            "Click the <a>red button</a> to save <b>your changes</b>.",
            ["<a>rote", "<b>Ihre Änderungen</b>"],
            "speichern",
        ),
        ("The doctors in Austria sell oil.", ["Ärzte", "Österreich", "Öl"], "verkaufen"),
    ],
)
def test_nothing_is_lost(translator, line, kept, german):
    segment = one(translator, line)
    assert [segment.text.count(span) for span in kept] == [1] * len(kept), segment.text
    assert german in segment.text
    assert not segment.flags


def test_a_loop_is_repaired_or_flagged_and_real_repeats_stay(translator):
    control, risky = translator.translate(["No, no, no!", "never"]).segments
    assert (control.text.lower().count("nein"), control.flags, control.repairs) == (3, (), ())
    assert risky.flags or len(risky.text.split()) <= 3


def test_a_sentence_that_the_model_would_copy_is_translated(translator):
    segment = one(translator, "We think it's clean -- smells good, too.")
    assert "sauber" in segment.text and not segment.flags


def test_a_long_line_without_a_full_stop_is_translated_to_its_end(translator):
    things = "dog cat house garden school teacher window river mountain doctor".split()
    segment = one(translator, " and then ".join(f"we saw the {it} number {n}" for n, it in enumerate(things * 3)))
    assert "split" in segment.repairs
    assert len(set(re.findall(r"\d+", segment.text))) >= 28


@pytest.mark.parametrize("context", [None, 1])
def test_context_decides_a_pronoun(context):
    documents = [[f"I bought a new {thing} yesterday.", "It is very big."] for thing in ("lamp", "computer")]
    translations = Translator("en", "de", model=SMALL, context=context).translate_documents(documents)
    assert translations[0].lines[1] == "Sie ist sehr groß."
    assert translations[1].lines[1] in ("Er ist sehr groß.", "Dieser ist sehr groß.")


def test_an_it_that_refers_to_nothing_stays_neuter():
    documents = [["I saw the old tower.", line] for line in ("It snowed all day.", "It doesn't matter who wins.")]
    for translation in Translator("en", "de", model=SMALL).translate_documents(documents):
        assert translation.lines[1].startswith("Es ")


def test_context_decides_a_pronoun_in_the_middle_of_a_sentence():
    lines = ["This is the lamp.", "Without it we cannot read, because it is bright."]
    translation = Translator("en", "de", model=SMALL).translate(lines).lines[1]
    assert translation == "Ohne sie können wir nicht lesen, denn sie ist hell."


def test_by_default_context_changes_the_pronouns_that_stand_for_it_and_nothing_else():
    lamp = "I bought a new lamp yesterday."
    lines = [lamp, "It is very big.", "It is old.", "The IT team is big, and he is not."]
    default, without = (Translator("en", "de", model=SMALL, context=it).translate(lines).lines for it in (None, 0))
    assert without[1:3] == ["Es ist sehr groß.", "Es ist alt."]
    assert default == [without[0], "Sie ist sehr groß.", "Sie ist alt.", without[3]]
    with Translator("en", "de", model=SMALL).document() as document:
        assert [document.translate(line).text for line in lines] == default


def test_a_translation_that_stops_before_a_clause_is_flagged_and_the_whole_one_is_not(t5):
    source = "The minister said on Monday that the bridge will close, because engineers found cracks in its pillars."
    tokens, backend = t5.vocabulary.source.encode(source), TransformerBackend(t5, SearchSettings(beam=2))
    ((whole, *_),) = backend.draft([[Query(source)]])
    length = len(t5.vocabulary.target.encode(whole.text.partition(", weil")[0]))
    (best,) = best_hypotheses(t5, [[tokens]], backend.search)
    assert length < len(best.tokens) - 5
    assert not whole.flags
    assert whole.omission < 0.2 < LIKELY < omission_chance(best.attention[:length], tokens, t5.vocabulary.source)


def test_a_plain_sentence_is_more_confident_than_an_idiom_and_less_than_a_memory_match():
    lines = ["The meeting starts on Monday.", "He kicked the bucket, so the gig's a washout.", "Good day."]
    translator = Translator("en", "de", model=SMALL, memory={"Good day.": "Guten Tag."})
    plain, idiom, remembered = (segment.confidence for segment in translator.translate(lines).segments)
    assert 0 <= idiom < plain - 20 < plain < remembered == 100


def test_a_document_takes_the_form_of_address_that_is_asked_for():
    lines = ["You can open the door.", "If you see the light, call us.", "They like you."]
    informal = Translator("en", "de", model=SMALL, formality="informal").translate(lines)
    assert informal.lines[:2] == ["Du kannst die Tür öffnen.", "Wenn du das Licht siehst, rufe uns an."]
    assert informal.lines[2] == "Sie mögen dich."


@pytest.mark.parametrize("context", [None, 0, 2])
def test_a_document_is_the_same_alone_beside_others_and_at_any_batch_size(context):
    lines = (ROOT / "examples/lighthouse.en").read_text().splitlines()
    together = Translator("en", "de", model=SMALL, context=context).translate_documents([lines[4:], lines[:3]])[1]
    assert Translator("en", "de", model=SMALL, context=context, batch_size=1).translate(lines[:3]) == together


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_half_precision(precision):
    translation = Translator("en", "de", model=SMALL, precision=precision, beam=2).translate(
        ["The house is wonderful."]
    )
    assert translation.lines == ["Das Haus ist wunderbar."]


def test_int8_and_an_unpruned_beam_agree_with_the_default(translator):
    lines = ["The house is wonderful.", "The children are playing in the garden."]
    expected = translator.translate(lines).lines
    for options in [{"beam_margin": float("inf")}] + [{"precision": "int8"}] * (platform.machine() == "x86_64"):
        assert Translator("en", "de", model=SMALL, **options).translate(lines).lines == expected


def test_a_glossary_with_unknown_characters_and_terms_to_keep(tmp_path):
    rows = ["tower\tTürmchen", "harbour\tPrzystań", "Blue Moon\tDNT", "C++\tC++", "space\tSpace"]
    (tmp_path / "terms.tsv").write_text("\n".join(rows))
    wanted = {
        "The tower is old.": "Türmchen ist alt",
        "We sail to the harbour today.": "Przystań",
        "They sell Blue Moon here.": "Blue Moon",
        "She writes C++ at work.": "C++",
        "Delete the empty spaces.": "Space",
    }
    segments = Translator("en", "de", model=SMALL, glossary=tmp_path / "terms.tsv").translate([*wanted]).segments
    for segment, term in zip(segments, wanted.values(), strict=True):
        assert (segment.text.count(term), segment.flags) == (1, ()), segment
        assert segment.text.endswith(".")


def test_a_term_is_learnt_by_the_weights_and_other_sentences_stay(translator, tmp_path):
    (tmp_path / "terms.tsv").write_text("lighthouse\tLeuchtfeuer\n")
    lines = (ROOT / "examples/lighthouse.en").read_text().splitlines()[:4]
    later = ["We can see the lighthouse from here.", "The weather is good today.", "Who wants to buy a house?"]
    adapt = TermLearning(trigger="missed", window=3)
    learner = Translator("en", "de", model=SMALL, glossary=tmp_path / "terms.tsv", adapt=adapt, term_repairs=False)
    translation, plain = learner.translate(lines + later), translator.translate(later).lines
    assert [moment.trigger for moment in translation.learning.sentences] == ["missed", *[None] * 5]
    assert ["Leuchtfeuer" in it for it in (plain[0], translation.lines[4])] == [False, True]
    assert translation.lines[5:] == plain[1:]


def test_an_export_translates_as_the_original_does(translator, tmp_path):
    assert dynfact("export", SMALL, tmp_path / "model", "-s", "en", "-t", "de").returncode == 0
    lines = ["I bought a new lamp yesterday.", "It is very big."]
    exported = Translator("en", "de", model=tmp_path / "model").translate(lines)
    assert exported == translator.translate(lines)
    assert exported.lines[1] == "Sie ist sehr groß."
