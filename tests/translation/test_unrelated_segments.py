"""Catalogues, whose segments are unrelated, and files whose own translations are a memory."""

import re
from dataclasses import replace

import pytest
from backends import Identity, parse, resources_of

from dynfact import Job, Retrieval, Translator
from dynfact.adaptation.retrieval.retriever import Retriever
from dynfact.backends.protocol import Query, Settled
from dynfact.jobs.translating import translate_files
from dynfact.memory.translation_memory import open_memory

PAIR = ("en", "de")


@pytest.fixture
def file_of(tmp_path):
    def make(text, translated=(), is_catalogue=True):
        (tmp_path / "in.txt").write_text(text)
        file = parse(tmp_path / "in.txt", pair=PAIR)
        file.translated, file.documents[0].is_catalogue = list(translated), is_catalogue
        return file

    return make


def texts_of(resources, *files):
    return [text for _, text, _ in translate_files(resources, files)]


def test_segments_are_drafted_in_one_go_and_only_their_own_sentences_are_context(file_of):
    backend, calls = Identity(str.upper), []
    backend.reads_context, draft = True, backend.draft
    backend.draft = lambda passages, **options: calls.append(1) or draft(passages, **options)
    texts_of(resources_of(backend), file_of("A lamp.\nIt is old. It works.\nIt is red.\n"))
    assert backend.passages == [[Query("A lamp.")], [Query("It is old."), Query("It works.")], [Query("It is red.")]]
    assert len(calls) == 1


def test_a_model_that_takes_one_sentence_at_a_time_reads_only_its_segment(file_of):
    backend = Identity(str.upper)
    backend.reads_context, backend.drafts_together = True, False
    texts_of(resources_of(backend), file_of("A lamp.\nIt is old. It works.\nIt is red.\n"))
    assert [passage[:-1] for passage in backend.passages] == [[], [], [Settled("It is old.", "IT IS OLD.")], []]


def test_a_files_translations_come_before_the_users_memory_and_serve_no_other_file(file_of):
    users = open_memory([{"Open": "Aufmachen", "Close": "Schließen"}], PAIR)
    text = "Open\nClose\nSave\n"
    files = file_of(text, [("Open", "Öffnen"), ("Save", "Sichern")]), file_of(text)
    assert texts_of(resources_of(Identity(str.upper), memory=users), *files) == [
        "Öffnen\nSchließen\nSichern\n",
        "Aufmachen\nSchließen\nSAVE\n",
    ]


def test_a_file_is_told_which_segments_are_wholly_from_the_memory(tmp_path):
    units = "".join(f'<trans-unit id="{n}"><source>{it}</source></trans-unit>' for n, it in enumerate(["Go now.", "Go now. Stop it."]))  # fmt: skip
    (tmp_path / "a.xlf").write_text(f'<xliff version="1.2"><file><body>{units}</body></file></xliff>')
    memory = open_memory([{"Go now.": "Geh jetzt.", "Stop it.": "Hör auf."}], PAIR)
    resources = resources_of(Identity(lambda _: "Halt."), glossary={"stop": "halten"}, memory=memory)
    (text,) = texts_of(replace(resources, retriever=Retriever(None, Retrieval())), parse(tmp_path / "a.xlf", pair=PAIR))
    assert re.findall('state-qualifier="(.*?)"', text) == ["exact-match", "mt-suggestion"]


def test_near_matches_of_the_file_reach_a_prompt(file_of):
    backend, pair = Identity(), ("Open the red door", "Die rote Tür öffnen")
    resources = replace(resources_of(backend), retriever=Retriever(None, Retrieval()))
    texts_of(resources, file_of("Open the red box\n"), file_of("Open the red box\n", [pair]))
    assert [query.examples for (query,) in backend.passages] == [(), (pair,)]


@pytest.mark.parametrize(("adapt", "word"), [(None, "baum"), ("off", "hund")])
def test_a_model_adapts_to_the_files_translations(sentence_checkpoint, tmp_path, adapt, word):
    (tmp_path / "in.txt").write_text("dog is big.\ndog is old.\n")
    job = Job([tmp_path / "in.txt"], *PAIR)
    job.files[0].translated = [(f"dog is {en}.", f"baum ist {de}.") for en, de in [("big", "hoch"), ("red", "rot"), ("new", "neu")]]  # fmt: skip
    assert (
        Translator(*PAIR, model=sentence_checkpoint, adapt=adapt).run(job).text == f"baum ist hoch.\n{word} ist alt.\n"
    )
