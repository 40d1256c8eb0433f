"""One model under one way of adapting it, on some documents; and the difference between two such measurements."""

import time
from copy import copy
from statistics import mean

import numpy as np
from ceiling import FOLDS, ReferenceTuner

from dynfact import Denoising
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.backends.model import batches_for
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import as_sources, with_context
from dynfact.formats.parallel import ParallelDocument
from dynfact.metrics.evaluation import Comparison, compare
from dynfact.metrics.overlap import Overlap
from dynfact.metrics.registry import Corpus, Tally
from dynfact.models.context.base import DocumentModel


def measure(
    model: DocumentModel, documents: list[ParallelDocument], row: dict, translate: bool = True, score: bool = True
) -> dict:
    """`row` holds fields of Denoising, `context`, `beam`, and these switches.

    `other` adapts to the document half a list away.
    `ceiling` tunes on the references of the document's other sentences.
    """
    row, source, target = dict(row), model.vocabulary.source, model.vocabulary.target
    context, shift = row.pop("context", None), row.pop("other", False) * (len(documents) // 2)
    search = _search(batches_for(model.device), context, row.pop("beam", SearchSettings.beam))
    is_ceiling = row.pop("ceiling", False)
    sources = [list(map(source.encode, left)) for left, _ in documents]
    references = [list(map(target.encode, right)) for _, right in documents]
    settings, started = Denoising(**row), time.perf_counter()
    # Each fold has a change for each document, and the Nth sentence is measured in fold N modulo their number.
    folds, reports = [[None] * len(sources)], ()
    if is_ceiling:
        tuner, taught = ReferenceTuner(model, settings), [it - shift for it in range(len(sources))]
        folds = [[tuner.learn_without(fold, sources[it], references[it]) for it in taught] for fold in range(FOLDS)]
    elif settings.copies:
        denoiser = Denoiser(model, settings, reports_loss=False)
        folds[0], reports = zip(*denoiser.learn_each([sources[it - shift] for it in range(len(sources))]), strict=True)
    found = {"seconds": time.perf_counter() - started, "weights_changed": [it.weights_changed for it in reports]}
    if score:
        scores = _interleave([_scores(model, sources, references, changes, context) for changes in folds])
        found["losses"] = [[-sum(map(sum, it)), sum(map(len, it))] for it in scores]
    if translate:
        found["translations"] = _interleave([_translations(model, sources, changes, search) for changes in folds])
    return found


def _scores(model: DocumentModel, sources: list, references: list, changes: list, context: int | None) -> list[list]:
    scorer = copy(with_context(model, context))
    if scorer.history == "draft":  # the references are its context, so that no search adds noise to the loss
        scorer.history = "sequential"
    return [
        score_documents(own.applied_to(scorer) if own else scorer, [left], right, context if context == 0 else None)
        for left, right, own in zip(sources, references, changes, strict=True)
    ]


def _translations(model: DocumentModel, sources: list, changes: list, search: SearchSettings) -> list[list[str]]:
    hypotheses = iter(search_documents(model, list(map(as_sources, sources, changes)), search))
    return [[model.vocabulary.target.decode(next(hypotheses)[0].tokens) for _ in it] for it in sources]


def _interleave(folds: list[list[list]]) -> list[list]:
    """For each document, each sentence's item from its own fold."""
    return [[own[it % len(own)][it] for it in range(len(own[0]))] for own in zip(*folds, strict=True)]


def _search(usual: SearchSettings, context: int | None, beam: int) -> SearchSettings:
    """As many hypotheses to a batch as at the default beam: fewer would leave the products waiting for memory."""
    tokens, sentences = (it * usual.beam // beam for it in (usual.batch_tokens, usual.batch_size))
    return SearchSettings(beam=beam, context=context, batch_tokens=tokens, batch_size=sentences)


def loss_tally(found: dict) -> Tally:
    """Nats for each token of the references."""
    return Tally(np.array(found["losses"]), lambda sums: sums[0] / sums[1], "")


def bleu_tally(found: dict, sets: list[list[ParallelDocument]]) -> Tally:
    """The mean of the sets' s-BLEU. Each set has columns of its own, so that one bootstrap resamples them all."""
    translations, blocks = iter(found["translations"]), []
    for number, documents in enumerate(sets):
        references = [line for _, right in documents for line in right]
        corpus = Corpus("en", "de", None, [references], [], [len(right) for _, right in documents])
        tally = Overlap("s_bleu", corpus, False, None)([line for _ in documents for line in next(translations)])
        blocks.append(np.kron(np.eye(len(sets))[number], tally.document_counts(corpus)))

    def formula(sums: list[float]) -> float | None:
        scores = [tally.formula(it.tolist()) for it in np.split(np.array(sums), len(sets))]
        return None if None in scores else mean(scores)

    return Tally(np.vstack(blocks), formula, "")


def difference(before: Tally, after: Tally) -> Comparison:
    """Both have a row for each document."""
    return compare(Corpus("", "", None, [], [], [1] * len(before.counts)), before, after, samples=1000)


def change(before: Tally, after: Tally, digits: int) -> str:
    found = difference(before, after)
    middle, *ends = (f"{it:+.{digits}f}".replace("-", "−") for it in (found.difference, *(found.interval or ())))
    return middle + (" [{}, {}]".format(*ends) if ends else "")
