"""What a memory finds: exact matches through any markup, near matches, phrases and differences."""

import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from backends import Identity, exact_parts, resources_of

from dynfact.errors import DynfactError
from dynfact.formats.document import ReadOptions
from dynfact.formats.reading import parse_text
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.translation_memory import open_memory
from dynfact.text.diff import NearMatch, Wording, as_percent, changed_spans, changes, differences
from dynfact.text.markup import Code, partners, spell
from dynfact.text.sentences import split_segment
from dynfact.text.spans import protect
from dynfact.text.words import words_of
from dynfact.translation.corrections import Correction, Corrections

PAIR = ("en", "de")
DICTIONARY = {"Save": "Speichern", "Click": "Klicke", "red": "rote", "door": "Tür", "Open": "Öffne", "now": "jetzt"}


def align(source, target):
    weights = np.full((len(target), len(source)), 1e-3)
    for word, translation in DICTIONARY.items():
        if word in source and translation in target:
            row, column = target.index(translation), source.index(word)
            weights[row : row + len(translation), column : column + len(word)] = 1 / len(word)
    return weights


def no_aligner(source, target):
    raise AssertionError("the memory's own places should have been used")


def segment(text, format="markdown"):
    if format == "xliff":
        text = (
            f'<xliff version="1.2"><file><body><trans-unit><source>{text}</source></trans-unit></body></file></xliff>'
        )
    return parse_text(text, ReadOptions(Path("file"), *PAIR), format).documents[0].slots[0].parts


def codes(parts):
    return [part for part in parts if isinstance(part, Code)]


def translated(memory, parts, aligner=align):
    """The same before and after protection, with the file's own codes each once and nested as they were."""
    texts = set()
    for given in (parts, protect(parts, lambda text: [])[0]):
        result = exact_parts(memory, given, aligner)
        if result is not None:
            assert sorted(map(id, codes(result))) == sorted(map(id, codes(given)))
            assert partners(codes(result)) == partners(codes(given))
        texts.add(result and spell(result))
    (text,) = texts
    return text


def tmx_memory(tmp_path, source, target):
    unit = f'<tu><tuv xml:lang="en"><seg>{source}</seg></tuv><tuv xml:lang="de"><seg>{target}</seg></tuv></tu>'
    (tmp_path / "m.tmx").write_text(f"<tmx><body>{unit}</body></tmx>", encoding="utf-8")
    return open_memory([tmp_path / "m.tmx"], PAIR)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("Click Save and run ls -l.", "Führe ls -l aus und klicke Speichern."),
        ("Click **Save** and run `ls -l`.", "Führe `ls -l` aus und klicke **Speichern**."),
        ("Click _Save_ and run `rm -r`.", "Führe `rm -r` aus und klicke _Speichern_."),
        ("Click &lt;b>Save&lt;/b> and run &lt;code>ls -a&lt;/code>.", "Führe &lt;code>ls -a&lt;/code> aus und klicke &lt;b>Speichern&lt;/b>."),
        ('Click <bpt i="1">{\\b </bpt>Save<ept i="1">}</ept> and run <ph x="2"/>.', 'Führe <ph x="2"/> aus und klicke <bpt i="1">{\\b </bpt>Speichern<ept i="1">}</ept>.'),
        ("Click <hi>Save</hi> and run <ph>%s</ph>.", "Führe <ph>%s</ph> aus und klicke <hi>Speichern</hi>."),
        ("Click <ph>{1}</ph>Save<ph>{2}</ph> and run ls -l.", "Führe ls -l aus und klicke <ph>{1}</ph>Speichern<ph>{2}</ph>."),
        ('<it pos="end">&lt;/i></it>Click Save<ph>&lt;img/></ph> and run &lt;x0/>.', '<it pos="end">&lt;/i></it>Führe &lt;x0/> aus und klicke Speichern<ph>&lt;img/></ph>.'),
    ],
)  # fmt: skip
@pytest.mark.parametrize(
    ("format", "bold", "command"),
    [("markdown", "**{}**", "`ls -l`"), ("html", "<em>{}</em>", "<code>ls -l</code>"), ("xliff", '<g id="1">{}</g>', '<ph id="2">ls -l</ph>')],
)  # fmt: skip
def test_an_exact_match_is_found_whatever_the_markup(tmp_path, source, target, format, bold, command):
    parts = segment(f"Click {bold.format('Save')} and run {command}.", format)
    expected = f"Führe {command} aus und klicke {bold.format('Speichern')}."
    assert translated(tmx_memory(tmp_path, source, target), parts) == expected


@pytest.mark.parametrize(
    ("source", "target", "file", "expected"),
    [
        ("The <b>black</b> <i>cat</i>.", "Le <i>chat</i> <b>noir</b>.", "The **black** [cat](a).", "Le [chat](a) **noir**."),
        ("See [a](x) and [b](y).", "Siehe [B](y) und [A](x).", "See [a](new) and [b](y).", "Siehe [B](y) und [A](new)."),
        ("Copy {0} to {1}.", "Nach {1} {0} kopieren.", "Copy %s to `b`.", "Nach `b` %s kopieren."),
        ("See https://a.org/x now.", "Siehe https://a.org/x.", "See https://b.org/y now.", "Siehe https://b.org/y."),
        ("See https://a.org/en now.", "Siehe https://a.org/de.", "See https://b.org/y now.", "Siehe https://b.org/y."),
        ("Run `ls` now.", "Starte jetzt ls.", "Run `df` now.", "Starte jetzt `df`."),
        ("Run `ls` **now**.", "Starte **jetzt** `ls`.", "Run ls now.", "Starte jetzt ls."),
        ("Tom &amp; Ann left.", "Tom &amp; Ann gingen.", "Tom & Ann left.", "Tom & Ann gingen."),
        ("Press <img/> now.", "Drücke jetzt <img/>.", "Press now.", "Drücke jetzt."),
        ("Cafe\u0301  open.", "Geöffnet.", "Café open.", "Geöffnet."),
        ("Run `ls` now.", "Starte `ls`, ja ls.", "Run `df` now.", None),
        ("Run `ls` now.", "Starte es jetzt.", "Run `df` now.", None),
        ("Run the tests now.", "Starte the tests.", "Run `df` now.", None),
        ("Delete %d files.", "%d Dateien löschen.", "Delete files.", None),
        ("Stop now.", "Halt.", "Stop now?", None),
        ("Stop now.", "Halt.", "stop now.", None),
        ("Any one will do.", "Jedes geht.", "Anyone will do.", None),
        ("It takes 1.5 days.", "Es dauert 1,5 Tage.", "It takes 15 days.", None),
    ],
)  # fmt: skip
def test_codes_take_the_memorys_places_and_the_files_content(source, target, file, expected):
    assert translated(open_memory([{source: target}], PAIR), segment(file), no_aligner) == expected


def test_the_aligner_places_only_the_tags_that_the_memory_lacks():
    memory = open_memory([{"Open the <i>red</i> door.": "Öffne <i>die rote</i> Tür."}], PAIR)
    assert translated(memory, segment("Open the *red* **door**.")) == "Öffne *die rote* **Tür**."


def test_a_line_break_is_kept_once():
    memory = open_memory([{"Open the door now.": "Öffne die Tür jetzt."}], PAIR)
    assert translated(memory, segment("Open the door<br>now.")) == "Öffne die Tür<br>jetzt."


def test_raw_markdown_is_found_when_protection_cuts_through_it():
    source, target = "Read **all %d** [pages](https://a.org/x).", "Lies **alle %d** [Seiten](https://a.org/x)."
    assert translated(open_memory([{source: target}], PAIR), [source], no_aligner) == target


def test_a_path_that_the_translator_changed_stays_changed_in_text():
    memory = open_memory([{"Open ~/my/file now.": "Öffne jetzt ~/meine/datei."}], PAIR)
    assert spell(exact_parts(memory, segment("Open ~/my/file **now**."), align)) == "Öffne **jetzt** ~/meine/datei."


def test_random_tags_come_back_once_and_nested():
    chance, words = random.Random(1), "Open the red door now and Click Save".split()

    def tagged(words):
        if len(words) < 2:
            return " ".join(words)
        cut = chance.randrange(1, len(words))
        halves = [(chance.choice(["", "", "b", "i"]), tagged(half)) for half in (words[:cut], words[cut:])]
        return " ".join(f"<{tag}>{text}</{tag}>" if tag else text for tag, text in halves)

    target = "Klicke Speichern und Öffne jetzt die rote Tür"
    for _ in range(40):
        memory = open_memory([{tagged(words): tagged(target.split())}], PAIR)
        text = translated(memory, segment(tagged(words), "html"))
        assert [word for word in words_of(text) if word not in ("b", "i")] == words_of(target)


def test_a_paragraph_serves_its_sentences():
    source = '1. Open the **red** door. Wait 5 days (or more). "Then go home."'
    memory = open_memory([{source: "1. Öffne die **rote** Tür. Warte 5 Tage (oder mehr). „Dann geh heim.“"}], PAIR)
    sentences = split_segment(segment("Wait 5 days (or more). Open the *red* door."), "en", True).sentences
    assert [translated(memory, sentence.parts()) for sentence in sentences] == ["Warte 5 Tage (oder mehr).", "Öffne die *rote* Tür."]  # fmt: skip
    assert memory.matches("Open the blue door.", 1) == [NearMatch("Open the red door.", "Öffne die rote Tür.", 80)]
    assert memory.matches(source, 1)[0].percent == 100


@pytest.mark.parametrize(
    "target",
    [
        "Warte 5 Tage und zahle dann 7 Euro.",
        "Zahle dann 7 Euro. Warte 5 Tage lang.",
        "Warte 5 Tage, und zahle danach an der Kasse oder über das Internet, wie es dir beliebt, die 7 Euro. Danke.",
    ],
)
def test_sentences_that_do_not_line_up_are_not_paired(target):
    memory = open_memory([{"Wait for 5 days. Then pay 7 euros.": target}], PAIR)
    assert exact_parts(memory, ["Wait for 5 days."], align) is None


def test_who_wins_a_tie():
    first = [("Go.", "Alt."), ("Go.", "Los."), ("Go.", "Alt."), ("Go. Stay.", "Lauf. Bleib."), ("Run `a`.", "Tu `a`.")]
    memory = open_memory([first, {"Go.": "Geh.", "Run `b`.": "Starte `b`."}], PAIR)
    assert exact_parts(memory, ["Go."], align) == ["Alt."]
    assert memory.matches("Go.", 5)[0] == NearMatch("Go.", "Alt.", 100)
    assert [match.source for match in memory.matches("Go.", 5)].count("Go.") == 1
    assert exact_parts(memory, ["Run `b`."], align) == ["Starte `b`."]


def test_many_translations_of_one_text_hide_no_other():
    memory = open_memory([[("OK.", "Gut."), *(("OK", f"Ja {number}") for number in range(80))]], PAIR)
    assert (exact_parts(memory, ["OK."], align), exact_parts(memory, ["OK"], align)) == (["Gut."], ["Ja 79"])


@pytest.mark.parametrize("source", ["Go home now.", "Go <b>home</b>\nnow."])
def test_a_translation_brings_no_line_break_that_the_file_lacks(source):
    memory = open_memory([{source: "Geh \n jetzt\u2028heim."}], PAIR)
    assert exact_parts(memory, [" Go home now."], align) == [" Geh jetzt heim."]


def test_a_correction_comes_first_and_only_in_its_own_view():
    shared, corrections = open_memory([{"Go home.": "Geh heim."}], PAIR), Corrections(resources_of(Identity()))

    def corrected(key, source, target):
        corrections.note(key, Correction(MemoryEntry([source], [target]), source, "", target))
        return corrections.memory().before(shared)

    for key, target in [(1, "Ab nach Hause."), (2, "Heim mit dir."), (1, "Ab nach Hause.")]:
        view = corrected(key, "Go home.", target)
        assert view.exact(["Go home."], align)[:2] == ([target], ())
        assert view.matches("Go home now.", 3) == [NearMatch("Go home.", target, 75)]
    view = corrected(3, "Go home. Stay there.", "Lauf heim. Bleib dort.")
    assert view.with_phrase(["go", "home"], 3) == [("Go home.", "Lauf heim.")]
    assert (view.frequency("home") > 1, exact_parts(shared, ["Go home."], align)) == (True, ["Geh heim."])


@pytest.mark.parametrize(
    ("text", "percent"),
    [("It ends in May.", 100), ("It ends in May .", 99), ("It ends in may.", 95), ("It ends in June.", 80), ("It ends in May", 80), ("It never ends in May.", 83)],
)  # fmt: skip
def test_the_percentage_is_by_word_edit_distance(text, percent):
    memory = open_memory([{"It ends in <b>May</b>.": "Es endet im <b>Mai</b>."}], PAIR)
    assert memory.matches(text, 3) == [NearMatch("It ends in May.", "Es endet im Mai.", percent)]
    assert memory.matches(text, 3, least=percent + 1) == []


@pytest.mark.parametrize(
    ("language", "source", "changed", "word"),
    [("zh", "合同在二十四个月后到期。", "合同在三十六个月后到期。", "到期"), ("ja", "ファイルを保存してください。", "フォルダーを保存してください。", "保存して")],
)  # fmt: skip
def test_languages_without_spaces(language, source, changed, word):
    memory = open_memory([{source: "Yes.", "今天很好。": "No."}], (language, "en"))
    assert 80 <= memory.matches(changed, 1)[0].percent < 100
    assert (exact_parts(memory, [source], align), exact_parts(memory, [changed], align)) == (["Yes."], None)
    assert (memory.with_phrase([word], 3), memory.frequency(word)) == ([(source, "Yes.")], 1)


def test_phrases_come_from_the_shortest_sentences():
    sources = ["Open the red door at once.", "A RED door.", "The door is red.", "It rains. Shut the red door."]
    memory = open_memory([{source: source.upper() for source in sources}], PAIR)
    assert [source for source, _ in memory.with_phrase(["Red", "door"], 2)] == ["A RED door.", "Shut the red door."]
    assert (len(memory), memory.frequency("Door"), memory.frequency("window")) == (4, 4, 0)


@pytest.mark.parametrize(
    "text", ['a" OR "b', "NEAR(a b) AND c*", "text:a ^b -c", "'; DROP TABLE entries; --", "a\0b", "·", "?!"]
)
def test_text_is_never_syntax(text):
    memory = open_memory([{text: "ja", "a plain line": "nein"}], PAIR)
    assert (memory.matches(text, 1)[0].target, exact_parts(memory, [text], align)) == ("ja", ["ja"])
    assert memory.with_phrase([text], 2) == ([(text, "ja")] if words_of(text) else [])


def test_the_best_of_a_full_scan_is_found_among_common_words_and_from_any_thread():
    chance, words = random.Random(1), [f"w{number}" for number in range(30)]
    sources = [" ".join(chance.choices(words, k=chance.randint(5, 14))) for _ in range(1200)]
    memory = open_memory([[(source, source.upper()) for source in sources]], PAIR)
    texts = [source.replace(source.split()[2], "w0", 1) + " w1" for source in sources[:30]]
    found = [memory.matches(text, 2) for text in texts]
    assert [matches[0].percent for matches in found] == [
        as_percent(max(map(Wording(text).share, sources))) for text in texts
    ]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: memory.matches(text, 2), texts)) == found


def test_differences_are_by_word():
    runs = differences("It expires after 24 months.", "It expires after 36 months")
    assert runs == [
        ("same", "It expires after "),
        ("removed", "24"),
        ("added", "36"),
        ("same", " months"),
        ("removed", "."),
    ]


def test_every_diff_keeps_the_same_whole_words():
    old, new = "Öffne die große Tür", "die große rote Tür"
    assert [(kind, text.strip()) for kind, text in differences(old, new) if kind != "same"] == [
        ("removed", "Öffne"),
        ("added", "rote"),
    ]
    assert changes(old.split(), new.split()) == [(slice(0, 1), slice(0, 0)), (slice(3, 3), slice(2, 3))]
    assert [new[start:end] for start, end in changed_spans(new, old)] == ["rote"]
    assert as_percent(Wording(old).share("Öffne die kleine Tür")) == 75


def test_differences_spell_both_texts():
    chance = random.Random(1)
    for _ in range(300):
        old, new = ("".join(chance.choices(["a", "bc", " ", "  ", ".", "字", "`", "\n"], k=8)) for _ in range(2))
        runs = differences(old, new)
        assert "".join(text for kind, text in runs if kind != "added") == old
        assert "".join(text for kind, text in runs if kind != "removed") == new


@pytest.mark.parametrize(
    "sources", ["m.tmx", [3], [["ab"]], [[("a", None)]], [{"a": "\ud800"}], ["absent.tmx"], ["absent"]]
)
def test_what_is_no_memory_is_refused(sources):
    with pytest.raises(DynfactError, match=r"memory|absent"):
        open_memory(sources, PAIR)
