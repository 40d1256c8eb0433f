"""`dynfact tune sft` for a translation model: from a memory to a change of its weights."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from random import Random

import torch

from dynfact.adaptation.fitting import PairFitting, TokenPair, batches_of, is_fast_in_bf16
from dynfact.api.translator import Translator
from dynfact.errors import DynfactError
from dynfact.formats.parallel import ParallelDocument
from dynfact.languages.codes import LanguagePair
from dynfact.metrics.overlap import Overlap
from dynfact.metrics.registry import Corpus
from dynfact.models.change import Change, fingerprint_of
from dynfact.models.devices import choose_device
from dynfact.models.loading import load_model
from dynfact.models.subject import Subject
from dynfact.models.tuned import CHANGE_FILE, Tuned
from dynfact.text.house_style import HouseStyle
from dynfact.translation.document_state import DocumentState
from dynfact.tuning.pairs import Pairs, as_given, hold_out, sound_pairs
from dynfact.tuning.settings import MemoryTuning
from dynfact.tuning.training import Plan, Training

_FEWEST_BETWEEN_CHECKS, _MOST_BETWEEN_CHECKS = 20, 500  # steps; between these, the loss is checked once in a pass
_LEAST_TRAINING = 0.25  # of a budget, however long the rest takes


@dataclass(frozen=True)
class Outcome:
    pairs: int
    dropped: dict[str, int]
    held_out: int
    steps: int
    loss: tuple[float, float]
    bleu: tuple[float, float]
    """Before and after, on the held-out documents."""

    def __str__(self) -> str:
        faults = ", ".join(f"{number} {fault}" for fault, number in self.dropped.items())
        lines = [
            f"took {self.steps} steps on {self.pairs} pairs; dropped {faults or 'none'}",
            "held-out loss: {:.4f} -> {:.4f}".format(*self.loss),
            "held-out BLEU: {:.1f} -> {:.1f} on {} segments".format(*self.bleu, self.held_out),
        ]
        if round(self.bleu[1], 1) <= round(self.bleu[0], 1):
            lines.append("the tuning gained nothing: keep the model that you had, and give it the pairs with --memory")
        return "\n".join(lines)


def learn_memory(
    name: str,
    pair: LanguagePair,
    train: Sequence[ParallelDocument],
    valid: Sequence[ParallelDocument] | None,
    settings: MemoryTuning,
    folder: Path,
    saved: Path,
) -> tuple[Tuned, Outcome]:
    """Fill `folder` with a tuned model. Until then, the training is kept in `saved`."""
    started, dropped = time.monotonic(), Counter[str]()
    documents = sound_pairs(train, dropped)
    if valid is None:
        documents, held_out = hold_out(documents, settings.held_out)
    else:
        held_out = sound_pairs(valid, Counter())

    tuned, translator = Tuned.named(name), Translator(*pair, model=name, device=settings.device)
    model, as_read = load_model(tuned.base, pair), DocumentState(translator.resources).as_read
    pairs, dev = as_given(documents, model, as_read, dropped), as_given(held_out, model, as_read, Counter())
    if not (pairs and dev):
        raise DynfactError(f"no pair of {'--valid' if pairs else '--train'} is usable: is it {pair[0]} to {pair[1]}?")
    before, scoring_seconds = _bleu(translator, held_out, pair)
    del translator, as_read

    base = {key: weight.detach() for key, weight in model.named_parameters() if not key.startswith("adapter.")}
    sources = [[source for source, _ in own] for own in documents]
    subject, fingerprint = Subject.of(sources, model.vocabulary.source), fingerprint_of(model)
    subject = replace(subject, style=HouseStyle.of(target for own in documents for _, target in own))
    if tuned.change:
        (earlier := Change.read(tuned.change)).add_to(model, 1.0, tuned.base)
        subject = subject.joined(earlier.subject)
    inputs, device = (fingerprint_of(model), pairs, settings), choose_device(settings.device)
    weights = dict(model.requires_grad_(False).to(device).named_parameters())
    fitting = PairFitting(model, {key: weights[key] for key in base}, _is_in_bf16(settings.precision, device))

    size = settings.batch_size or (32 if device.type == "cpu" or len(pairs) < 10_000 else 128)
    a_pass, budget = len(batches_of(pairs, size, Random(0))), 60 * (settings.minutes or math.inf)
    plan = Plan(
        rate=settings.lr,
        seed=settings.seed,
        between_checks=min(max(a_pass, _FEWEST_BETWEEN_CHECKS), _MOST_BETWEEN_CHECKS),
        steps=settings.steps or math.inf,
        seconds=max(_LEAST_TRAINING * budget, budget - (time.monotonic() - started) - 2 * scoring_seconds),
    )

    def batches() -> Iterator[Sequence[TokenPair]]:
        for number in count():
            fitting.dropout = settings.dropout if number else 0.0  # it only slows the learning of pairs that are new
            yield from batches_of(pairs, size, Random(f"{settings.seed} {number}"))

    (training := Training(fitting, plan, dev, saved, inputs)).run(batches())
    Change({key: training.best[key] - base[key] for key in base}, fingerprint, subject).write(folder / CHANGE_FILE)
    # A start that was meta-trained for the weights below no longer fits.
    tuned = replace(tuned, change=folder / CHANGE_FILE, pair=pair, start=None, learning={})
    tuned.write(folder)
    after, _ = _bleu(Translator(*pair, model=folder, device=settings.device), held_out, pair)
    course, segments = training.course, sum(map(len, held_out))
    losses = course.first_loss, course.least_loss
    return tuned, Outcome(len(pairs), dict(dropped), segments, course.step, losses, (before, after))


def _is_in_bf16(precision: str, device: torch.device) -> bool:
    if precision == "fp16":
        raise DynfactError("a translation model is tuned in bf16 or fp32, since fp16 overflows")
    return precision == "bf16" or (precision == "auto" and is_fast_in_bf16(device))


def _bleu(translator: Translator, documents: Sequence[Pairs], pair: LanguagePair) -> tuple[float, float]:
    """As `dynfact translate` would get it, and the seconds that it took."""
    started = time.monotonic()
    translations = translator.translate_documents([[source for source, _ in own] for own in documents])
    corpus = Corpus(*pair, None, [[target for own in documents for _, target in own]], [], list(map(len, documents)))
    tally = Overlap("s_bleu", corpus, False, None)([it.text for own in translations for it in own.segments])
    return tally.formula(tally.counts.sum(0).tolist()) or 0.0, time.monotonic() - started
