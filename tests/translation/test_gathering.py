"""A window asks the model seldom, reads no more of a beam than it needs, and is checked while an accelerator searches."""

import threading

import numpy as np
import pytest
import torch
from backends import Identity, resources_of, translate_lines
from toy import tiny_model

from dynfact.backends.protocol import Candidate, Query, Settled
from dynfact.backends.transformer import TransformerBackend
from dynfact.decoding.hypotheses import Ranked
from dynfact.decoding.settings import SearchSettings
from dynfact.memory.translation_memory import open_memory
from dynfact.translation import gathering, loop
from dynfact.translation.documents import translate_documents


class Counting(Identity):
    """`calls` has the number of queries of each search, and `alignments` the number of pairs of each call."""

    def __init__(self, change=None, is_accelerated=False, batch_sentences=1024):
        super().__init__(change)
        self.is_accelerated, self.batch_sentences = is_accelerated, batch_sentences
        self.calls, self.alignments = [], []

    def stands_alone(self, source):
        return not (self.reads_context and source.startswith("It"))

    def draft(self, passages, watch=None, progress=None):
        found = super().draft(passages)
        self.calls.append(len(found))
        if progress:
            progress(1.0)
        return found

    def align_all(self, pairs):
        self.alignments.append(len(pairs))
        return super().align_all(pairs)

    def losses(self, lessons):
        return torch.zeros(len(lessons))


def translate(backend, documents, *pair, progress=lambda share: None, **options):
    segments = [[[line] for line in document] for document in documents]
    resources = resources_of(backend, *pair, **options)
    found = translate_documents(resources, segments, [""] * len(segments), progress=progress)
    return [segment for document in found for segment in document.translation.segments]


def names(count):
    return [
        f"Haus{chr(97 + number // 676)}{chr(97 + number // 26 % 26)}{chr(97 + number % 26)}" for number in range(count)
    ]


def faulty(source):
    """It makes a sentence of a label, drops a stand-in in brackets, and fails on anything long."""
    if source.islower():
        return "Das ist ein ganz anderer Satz."
    return [Candidate("Zu kurz", ("short",))] if len(source) > 50 else source.replace("[1]", "")


FAULTY = [
    [name.lower(), f"{name} hat %s.", f"{name} steht am alten Markt, und daneben steht noch ein Baum.", f"{name} %d."]
    for name in names(20)
]


def test_an_accelerator_tries_all_repairs_in_one_search_and_gives_the_same():
    plain, accelerated = Counting(faulty), Counting(faulty, is_accelerated=True)
    segments = translate(accelerated, FAULTY)
    assert segments == translate(plain, FAULTY)
    assert {segment.repairs for segment in segments} == {("reworded",), ("retried",), ("split",)}
    assert len(accelerated.calls) == 2
    assert plain.calls == [80, 2 * 20, 40, 2 * 20]  # a processor searches only for what still fails


def test_an_accelerator_tries_all_searches_for_a_term_at_once_and_gives_the_same():
    def stubborn(source):
        return source.replace("Bergfried", "Turm").replace("tower", "Turm")

    class Blurred(Counting):
        """No word is clearly the term's, so none can be swapped for it."""

        def align(self, source, target):
            return super().align(source, target) / 10

    lines, backends = [[f"{name} tower."] for name in names(30)], [Blurred(stubborn), Blurred(stubborn, True)]
    plain, accelerated = (translate(it, lines, ("en", "gsw"), glossary={"tower": "Bergfried"}) for it in backends)
    assert plain == accelerated
    assert {segment.repairs for segment in plain} == {("term-inserted",)}
    assert [len(backend.calls) for backend in backends] == [4, 2]
    assert set(backends[0].alignments) == {30}


@pytest.mark.parametrize(("is_accelerated", "calls"), [(False, [20, 10, 10]), (True, [20, 20])])
def test_all_documents_are_led_to_their_forms_of_address_together(is_accelerated, calls):
    class Addressing(Counting):
        def answer(self, query):
            is_led = query.primer and query.primer[0] == "You know what?"
            return "Sind Sie da?" if query.source == "Are you there?" or is_led else "Bist du da?"

    backend = Addressing(is_accelerated=is_accelerated)
    segments = translate(backend, [["Are you there?", f"Are you in {name}?"] for name in names(10)])
    assert {segment.text for segment in segments} == {"Sind Sie da?"}
    assert backend.calls == calls


def test_the_tags_of_a_window_are_placed_by_one_call_that_aligns_only_what_needs_it():
    backend = Counting(str.upper)
    lines = [line for name in names(15) for line in (f"{name} <b>steht</b> hier.", f"{name} steht.")]
    segments = translate(backend, [lines])
    assert segments[0].text == "HAUSAAA <b>STEHT</b> HIER."
    assert backend.alignments == [15]


def test_alignments_are_gathered_in_bounded_calls_however_far_apart_they_are_needed(monkeypatch):
    backend = Counting(lambda source: source.replace("o", "u"))
    lines = [line for name in names(300) for line in (f"{name} said DO NOT OPEN THE DOOR to all of us.", "Ja.", "So.")]
    monkeypatch.setattr(gathering, "CELLS_AT_ONCE", 256 * len(lines[0]) ** 2)
    segments = translate(backend, [lines[:450], lines[450:]])
    assert all("NUT UPEN THE" in segment.text for segment in segments[::3])
    assert backend.alignments == [256, 44]


def test_the_tags_of_exact_matches_are_placed_by_one_call():
    memory = open_memory([{f"{name} is very old.": f"{name} ist sehr alt." for name in names(9)}], ("en", "de"))
    segments = translate(backend := Counting(), [[f"{name} is <b>very</b> old." for name in names(9)]], memory=memory)
    assert segments[0].text == "Hausaaa ist <b>sehr</b> alt."
    assert (backend.calls, backend.alignments) == ([], [9])


@pytest.mark.parametrize(("flags", "read"), [((), [0]), (("short",), [0, 1])])
def test_a_later_candidate_is_made_only_if_those_before_it_fail(flags, read):
    ranks = []

    def make(rank):
        ranks.append(rank)
        return Candidate(f"Haus {'abcde'[rank]}", () if rank else flags)

    translate_lines(Identity(lambda source: Ranked(5, make)), ["Big house"])
    assert ranks == read


@pytest.mark.parametrize("reads_context", [False, True])
def test_an_accelerator_gets_full_batches_of_one_long_document(reads_context):
    backend = Counting(is_accelerated=True)
    backend.reads_context = reads_context
    translate(backend, [names(2100)])
    assert backend.calls == [1024, 1024, 52]


def test_only_the_sentences_that_are_read_are_sent_with_one_that_is_drafted_again():
    backend = Counting(lambda text: "Zahle £" if text.startswith("Pay") else text)
    backend.reads_context = True
    backend.reads_translations = lambda source: source.startswith("It")
    translate(backend, [["Haus.", "Baum.", "Pay £30", "It fällt.", "Ende."]])
    assert [Query("Pay £30"), Query("It fällt.")] in backend.passages
    assert backend.passages[-1][:2] == [Settled("Pay £30", None), Query("It fällt.")]


class Watched(Counting):
    """Each search waits until a draft of the one before has been read, which only another thread can do."""

    def __init__(self, **options):
        super().__init__(faulty, batch_sentences=16, **options)
        self.read, self.overlaps, self.threads = [], [], set()

    def draft(self, passages, watch=None, progress=None):
        self.threads.add(threading.current_thread())
        if progress and self.read and self.is_accelerated:
            self.overlaps.append(self.read[-1].wait(20))
        self.read.append(event := threading.Event())

        def watched(candidates):
            return Ranked(len(candidates), lambda rank: event.set() or candidates[rank])

        return list(map(watched, super().draft(passages, watch, progress)))


def test_drafts_are_checked_while_an_accelerator_searches_for_the_next():
    plain, accelerated, shares = Watched(), Watched(is_accelerated=True), []
    assert translate(accelerated, FAULTY, progress=shares.append) == translate(plain, FAULTY)
    assert accelerated.overlaps == [True] * 4
    assert accelerated.threads == {threading.current_thread()}
    assert sum(shares) == pytest.approx(1)
    assert plain.calls[0] == 80


@pytest.mark.parametrize("where", ["search", "check"])
def test_a_failure_in_either_thread_ends_both(where):
    class Failing(Counting):
        def answer(self, query):
            if where == "search" and self.calls:
                raise KeyboardInterrupt
            return Ranked(1, lambda rank: Candidate(query.source) if where == "search" else 1 / 0)

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt if where == "search" else ZeroDivisionError):
        translate(Failing(is_accelerated=True, batch_sentences=4), [names(12)])
    assert set(threading.enumerate()) <= before


def test_the_window_of_a_processor_does_not_grow_where_a_cut_can_change_a_translation():
    backend = Counting()
    backend.reads_context = True
    translate(backend, [names(300)])
    assert backend.calls == [loop.GUIDED_WINDOW, 300 - loop.GUIDED_WINDOW]


def test_pairs_are_aligned_together_as_each_is_alone():
    model = tiny_model()
    backend = TransformerBackend(model, SearchSettings(batch_tokens=30))
    source, target = ([it.pieces[token] for token in it.ordinary] for it in (backend._source, backend._target))
    pairs = [(" ".join(source[:ours]), " ".join(target[2:theirs])) for ours, theirs in [(9, 5), (2, 8), (4, 3), (1, 6)]]
    for (text, translation), weights in zip(pairs, backend.align_all(pairs), strict=True):
        assert weights == pytest.approx(backend.align(text, translation), abs=1e-5)
        assert weights.sum(1) == pytest.approx(np.array([it != " " for it in translation], float), abs=1e-5)
