"""The way of a document. Every back end and every kind of adaptation takes it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise, zip_longest

from dynfact.adaptation.retrieval.retriever import BLOCK, Guidance
from dynfact.decoding.settings import Progress, no_progress, scaled
from dynfact.models.batch import pack
from dynfact.models.devices import release_threads
from dynfact.text.markup import Parts
from dynfact.text.projection import Aligner
from dynfact.translation.address import hold_to_forms
from dynfact.translation.checkpoints import recall_again
from dynfact.translation.confidence import give_confidences, segment_confidence
from dynfact.translation.document_state import DocumentState
from dynfact.translation.drafting import Run, draft_and_check, runs_of
from dynfact.translation.gathering import Gatherer, Item, Result
from dynfact.translation.recall import recall
from dynfact.translation.repairs.changed_words import compare_with_plain, flag_doubted
from dynfact.translation.repairs.drafts import check_and_repair
from dynfact.translation.repairs.labels import without_orders
from dynfact.translation.segments import Restored, SplitSegment, restore, split_and_protect
from dynfact.translation.sentence import Sentence

Window = Mapping[DocumentState, Sequence[Sentence]]
"""For each document, its next sentences: those that are drafted before any of them is committed."""

WINDOW_BATCHES = 4
GUIDED_WINDOW = 4 * BLOCK  # sentences whose tables are held at once, and that an interruption can cost
ACCELERATION = 4
"""A window grows by this on an accelerator. It is fixed, since free memory must not move a cut that changes a word."""


def translate_segments(
    documents: Mapping[DocumentState, Sequence[Parts]], progress: Progress = no_progress
) -> list[list[Restored]]:
    """Translate the next segments of some documents, of which there are at most `documents_at_once`."""
    by_share: dict[float, dict[DocumentState, Sequence[Parts]]] = {}
    for document, segments in documents.items():
        document.take_share(segments)
        by_share.setdefault(document.share, {})[document] = segments
    restored: dict[DocumentState, list[Restored]] = {}
    for group in by_share.values():
        restored |= _translate_with_one_model(group, scaled(progress, len(group) / len(documents)))
    release_threads()
    return [restored[document] for document in documents]


def _translate_with_one_model(
    documents: Mapping[DocumentState, Sequence[Parts]], progress: Progress
) -> dict[DocumentState, list[Restored]]:
    for earlier, document in pairwise(documents):
        document.backend = earlier.backend  # a chat model's holds the caches of all that share its batches
    model = Gatherer(next(iter(documents)).backend)
    placed = {document: [*zip_longest(own, document.from_file.places)] for document, own in documents.items()}
    segments = _for_all(model, lambda document, it: split_and_protect(document, *it, model.align), placed)
    sentences = {
        document: [*chain.from_iterable(own.sentences for own in segments[document])] for document in documents
    }
    for document in documents:
        document.note_segments(own.sentences for own in segments[document])
        document.address.note_source(sentences[document])
    adapt_to_source(sentences)
    total = sum(map(len, sentences.values()))
    for window in windows(sentences, GUIDED_WINDOW):
        window_progress = scaled(progress, sum(map(len, window.values())) / total)
        recall(window, model)
        for document in window:
            if document.checkpoints:
                document.checkpoints.take_up(window[document])
        adapt(window)
        while unfinished := _unfinished(window):
            draft(window, window_progress)
            compare_with_plain(unfinished)
            for document, own in unfinished.items():
                without_orders(own, document.resources.pair, document.from_file.is_catalogue)
            hold_to_forms({it.address: window[it] for it in unfinished}, next(iter(unfinished)).backend)
            check_and_repair(unfinished)
            assess(unfinished)
            reopen_misled(window, unfinished)
            window_progress = no_progress
        commit(window)
        for document in window:
            if document.checkpoints:
                document.checkpoints.save(window[document], len(sentences[document]))
    return _for_all(model, partial(_restore, align=model.align), segments)


def _for_all(
    model: Gatherer, work: Callable[[DocumentState, Item], Result], items: Mapping[DocumentState, Sequence[Item]]
) -> dict[DocumentState, list[Result]]:
    """What `work` gives for each item of each document. Its alignments are computed together."""
    results = iter(model.each(lambda own: work(*own), [(document, it) for document in items for it in items[document]]))
    return {document: list(islice(results, len(own))) for document, own in items.items()}


def adapt_to_source(documents: Window) -> None:
    """What can be learnt from each document's whole source text, before any of it is translated."""
    sources = [[sentence.source for sentence in sentences] for sentences in documents.values()]
    if denoiser := next((document.resources.denoiser for document in documents), None):  # they share it
        tokens = [list(map(denoiser.model.vocabulary.source.encode, own)) for own in sources]
        learnt = denoiser.learn_each(tokens, [document.name for document in documents])
        for document, (changes, report) in zip(documents, learnt, strict=True):
            document.changes, document.denoising_report = changes, report
            for sentence in documents[document]:
                sentence.query = replace(sentence.query, changes=changes)
    for document, own in zip(documents, sources, strict=True):
        if document.learner:
            document.learner.preview(own, document.changes)


def adapt(window: Window) -> None:
    """What can be learnt from what was recalled."""
    _adapt_to_memory(window)
    for document, sentences in window.items():
        if document.learner:
            document.learner.learn_before_drafting(sentences)


def _adapt_to_memory(window: Window) -> None:
    guided, requests = {}, []
    for document, sentences in window.items():
        if document.has_memory and (recollection := document.recollection):
            waiting = [sentence for sentence in sentences if not sentence.is_from_memory]
            texts, sources = [sentence.text for sentence in waiting], [sentence.source for sentence in waiting]
            if all(sentence.as_context for sentence in waiting) and not recollection.retriever.tuner:
                recall_again(recollection, texts, sources)
            else:
                guided[document] = waiting
                requests.append((recollection, texts, sources))
    adapted = requests[0][0].retriever.adapt(requests) if requests else []  # they share the retriever
    for (document, waiting), (guidance, tuned) in zip(guided.items(), adapted, strict=True):
        document.changes = changes = tuned or document.changes
        unguided = document.address.to_decide_by(waiting)
        for sentence, own in zip(waiting, guidance, strict=True):
            neighbours, examples = Guidance() if sentence in unguided else own
            sentence.query = replace(sentence.query, changes=changes, neighbours=neighbours, examples=examples)


def draft(window: Window, progress: Progress) -> None:
    """Give each unfinished sentence its candidates. The finished ones among them are read as context."""
    unfinished = _unfinished(window)
    first = next(iter(unfinished))  # documents that share a window share a back end, and have no learner
    runs: list[Run] = []
    for document in unfinished:
        document.give_context(window[document])
        for related in document.related_runs(window[document]):
            runs += runs_of(related, first.backend)
    draft_and_check(runs, first.backend, first.draft, progress)
    for document, sentences in unfinished.items():
        document.give_context(window[document])
        if document.learner:
            document.learner.learn_from_drafts(sentences)


def assess(checked: Window) -> None:
    """What is said of a translation once no repair can change it any more."""
    for document, sentences in checked.items():
        document.address.flag_others(sentences)
        flag_doubted(sentences)
        give_confidences(sentences, document.memory)


def reopen_misled(window: Window, drafted: Window) -> None:
    """Sentences that are drafted together read each other before any is checked.

    One that read a draft which then failed is drafted again, now that the other is repaired or left out.
    """
    for document in drafted:
        failures = {sentence for sentence in drafted[document] if sentence.has_failed}
        since_failure = math.inf
        for sentence in window[document]:
            since_failure = 0 if sentence in failures else since_failure + 1
            may_change = not (sentence.has_failed or sentence.is_from_memory)
            is_within_reach = since_failure <= len(sentence.context)
            if may_change and is_within_reach and document.backend.reads_translations(sentence.source):
                sentence.as_context = None


def commit(window: Window) -> None:
    """Finished sentences become context and knowledge for those after them. A flagged one lends only its source."""
    for document, sentences in window.items():
        document.extend_history(sentences)
        document.address.decide_by(sentences)
        if document.learner:
            document.learner.commit(sentences)
        for sentence in sentences:
            sentence.candidates = sentence.candidates[:1]  # the others hold on to their search
            if sentence.query.neighbours:
                sentence.query = replace(sentence.query, neighbours=None)  # the tables are large


def _restore(document: DocumentState, split: SplitSegment, align: Aligner) -> Restored:
    segment = (restored := restore(document, split, align)).segment
    is_from_memory = bool(split.sentences) and all(sentence.is_from_memory for sentence in split.sentences)
    confidence = segment_confidence(split.sentences, segment.flags)
    return restored._replace(segment=replace(segment, is_from_memory=is_from_memory, confidence=confidence))


def _unfinished(window: Window) -> Window:
    waiting = {
        document: [sentence for sentence in sentences if sentence.as_context is None]
        for document, sentences in window.items()
    }
    return {document: sentences for document, sentences in waiting.items() if sentences}


def windows(sentences: Window, length: int) -> Iterator[Window]:
    """The first run of every document, then the second, and so on.

    A run has `length` sentences. No window has more than that of sentences that a memory guides.
    """
    if any(document.backend.is_accelerated for document in sentences):
        length *= ACCELERATION
    for turn in zip_longest(*(_runs(document, own, length) for document, own in sentences.items())):
        runs = [(document, own) for document, own in zip(sentences, turn, strict=True) if own]
        tables = [len(own) if document.is_guided else 0 for document, own in runs]
        for group in pack(tables, length):
            yield dict(runs[group.start : group.stop])


def _runs(document: DocumentState, sentences: Sequence[Sentence], length: int) -> list[Sequence[Sentence]]:
    """They grow with the batches only where a cut changes no translation."""
    backend = document.backend
    reads_context = backend.context_start(1) == 0
    if not (backend.drafts_together or document.learner):
        return document.unrelated_runs(sentences, max(BLOCK, backend.batch_sentences))
    if document.resources.window:
        length = document.resources.window
    elif not (reads_context or document.is_guided):
        length = max(length, WINDOW_BATCHES * backend.batch_sentences)
    elif backend.is_accelerated and not document.is_guided:
        length *= ACCELERATION
    return [sentences[start : start + length] for start in range(0, len(sentences), length)]
