"""An interrupted job goes on inside a long document, and ends as an unbroken one does."""

import json
import random
from pathlib import Path

import pytest
from backends import Identity, Rot13, parse, resources_of
from toy import long_document
from word_files import BOLD, package, paragraph, run

from dynfact import Denoising, DynfactError, Model, Retrieval, Translator
from dynfact.backends.protocol import Query
from dynfact.backends.transformer import TransformerBackend
from dynfact.formats.docx.runs import Style
from dynfact.jobs.ledger import Ledger
from dynfact.jobs.resume import fingerprint
from dynfact.jobs.setup import Setup
from dynfact.jobs.translating import translate_files
from dynfact.translation import loop

PAIR = ("en", "de")
MEMORY = {"dog is big.": "baum ist hoch.", "dog is red.": "baum ist rot.", "cat is new.": "pforte ist neu."}


@pytest.fixture(autouse=True)
def short_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loop, "GUIDED_WINDOW", 3)
    monkeypatch.setattr(loop, "WINDOW_BATCHES", 0)
    sentences = ["dog is big.", "cat is old.", *(source for source, _ in long_document(random.Random(1), 7))]
    Path("in.txt").write_text("{}\n{}\n{} {}\n<b>{}</b>\n{} {} {}\n{}\ndog is old.\n".format(*sentences))


@pytest.fixture(scope="module")
def model(adapter_checkpoint):
    return Model(*PAIR, adapter_checkpoint)


@pytest.fixture
def drafts(monkeypatch):
    """All that the model was asked, with what it was given for it."""
    asked, draft = [], TransformerBackend.draft

    def given(sentence):
        if not isinstance(sentence, Query):
            return sentence
        votes = sentence.neighbours and sentence.neighbours.table.tokens.tolist()
        changes = sentence.changes and [values.tolist() for values in sentence.changes.values.values()]
        return sentence.source, sentence.prefix, votes, changes

    def noting(self, passages, *rest, **options):
        asked.append([list(map(given, passage)) for passage in passages])
        return draft(self, passages, *rest, **options)

    monkeypatch.setattr(TransformerBackend, "draft", noting)
    return asked


def interrupt(translator, monkeypatch, **options):
    """Just after the next window is saved."""
    add = Ledger.add_sentences
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Ledger, "add_sentences", lambda *given: add(*given) or 1 / 0)
        translator.translate_file("in.txt", "out.txt", **options)


@pytest.mark.parametrize(
    "settings",
    [
        {"context": 0},
        {"glossary": {"dog": "baum"}},
        {"memory": MEMORY},
        {"memory": MEMORY, "adapt": Retrieval(by="both", steps=1)},
        {"adapt": Denoising(copies=1)},
    ],
    ids=["plain", "context and glossary", "memory", "tuning", "denoising"],
)
def test_a_document_that_is_interrupted_twice_drafts_nothing_twice(model, drafts, monkeypatch, settings):
    translator = Translator(*PAIR, model=model, beam=2, **settings)
    unbroken, asked = translator.translate_file("in.txt"), drafts.copy()
    drafts.clear()
    interrupt(translator, monkeypatch)
    interrupt(translator, monkeypatch, resume=True)
    resumed = translator.translate_file("in.txt", "out.txt", resume=True)
    assert drafts == asked
    assert Path("out.txt").read_text() == unbroken.text
    assert resumed.documents[0]["segments"] == unbroken.documents[0]["segments"]
    assert not Path("out.txt.resume").exists()


def test_a_document_that_learns_terms_saves_no_sentences(model, monkeypatch):
    monkeypatch.setattr(Ledger, "add_sentences", lambda *given: pytest.fail("its weights would be lost"))
    assert Translator(*PAIR, model=model, adapt="terms", beam=1).translate_file("in.txt", "out.txt").counts()["segments"] == 7  # fmt: skip


def test_codes_flags_and_repairs_come_back():
    Path("in.md").write_text("Hi {name}, see [the **page**](a.md).\n\nPay £30.\n\nHi *{name}* again.\n\nThe end.\n")
    backend, entries = Identity(lambda text: text.replace("[1]", "").replace("30", "3x").replace("Pay", "").upper()), []
    ((_, *unbroken),) = translate_files(resources_of(backend), [parse(Path("in.md"))], Ledger(keep=entries.append))
    backend.passages.clear()
    ((_, *resumed),) = translate_files(resources_of(backend), [parse(Path("in.md"))], Ledger(entries[:1]))
    assert resumed == unbroken
    assert "retried" in resumed[1][0]["segments"][0]["repairs"]
    assert backend.seen == ["The end."]


FILES = {
    "a.po": 'msgid "Open"\nmsgstr "Öffnen"\n\nmsgid "&Save %s"\nmsgstr ""\n\nmsgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n\nmsgid "Open it. Go."\nmsgstr ""\n',
    "a.json": '{"a": "{n, plural, one {One file} other {# files}}", "b_one": "{{count}} dog", "b_other": "{{count}} dogs", "c": "E&xit", "d": "Go"}',
    "a.md": "# The top\n\nSee [the end](#the-end).\n\nOne ![a dog](a.png). Two.\n\n## The end\n",
    "a.html": '<p title="A hint">One <img alt="A dog"> here. Two.</p><p>Three.</p><p>Four.</p>',
    "a.srt": "1\n00:00:01,000 --> 00:00:03,000\nHe said\n\n2\n00:00:03,000 --> 00:00:06,000\n<i>so.</i> Yes. No. Go.\n",
    "a.docx": package(paragraph(run("One "), run("two. Three.", BOLD)) + paragraph(run("Four. Five."))),
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_a_format_is_written_the_same_from_what_another_process_translated(name):
    Path(name).write_bytes(FILES[name] if name == "a.docx" else FILES[name].encode())
    first, second, third = ([parse(Path(name), pair=PAIR)] for _ in range(3))
    setup, entries = Setup(source_lang="en", target_lang="de", model="none"), []
    assert fingerprint(first, setup) == fingerprint(second, setup)
    ledger = Ledger(keep=lambda entry: entries.append(json.loads(json.dumps(entry))))
    ((_, text, _),) = translate_files(resources_of(Rot13()), first, ledger)
    assert len(entries) > 1
    for files, earlier in [(second, entries[:-1]), (third, entries)]:
        assert [it for _, it, _ in translate_files(resources_of(Rot13()), files, Ledger(earlier))] == [text]


def test_a_fingerprint_does_not_depend_on_how_a_formats_codes_print(monkeypatch):
    Path("a.docx").write_bytes(FILES["a.docx"])
    files, setup = [parse(Path("a.docx"))], Setup(source_lang="en", target_lang="de", model="none")
    before = fingerprint(files, setup)
    monkeypatch.setattr(Style, "__repr__", lambda self: "its set in another order")
    assert "another order" in repr(files[0].documents[0].slots[0].parts)
    assert fingerprint(files, setup) == before


def test_a_translation_that_was_edited_meanwhile_is_a_change_of_the_input():
    setup, found = Setup(source_lang="en", target_lang="de", model="none"), []
    for word in ("Öffnen", "Aufmachen"):
        Path("a.po").write_text(FILES["a.po"].replace("Öffnen", word), encoding="utf-8")
        found.append(fingerprint([parse(Path("a.po"), pair=PAIR)], setup))
    assert found[0]["input"] != found[1]["input"]


def test_a_damaged_resume_file_gets_one_line(model, monkeypatch):
    interrupt(translator := Translator(*PAIR, model=model, beam=1), monkeypatch)
    with Path("out.txt.resume").open("a") as file:
        file.write("[1]\n")
    with pytest.raises(DynfactError, match="is damaged"):
        translator.translate_file("in.txt", "out.txt", resume=True)
