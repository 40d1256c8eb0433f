"""Running meta-initialisation, for either kind of model."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import count, islice
from pathlib import Path
from random import Random

from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.adaptation.adadpi.meta import MetaFitting
from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.adaptation.adadpi.starting_weights import starting_weights
from dynfact.backends.model import Model
from dynfact.decoding.settings import Search
from dynfact.models.change import fingerprint_of
from dynfact.models.tuned import START_FILE, Tuned
from dynfact.models.weights import read_weights, write_weights
from dynfact.terms.glossary import Glossary
from dynfact.tuning.examples import Example, episodes
from dynfact.tuning.settings import Tuning
from dynfact.tuning.training import CosinePlan, Training


def initialise(
    model: Model,
    splits: tuple[Sequence[Example], Sequence[Example]],
    glossary: Glossary,
    tuning: Tuning,
    learning: TermLearning,
    folder: Path,
    saved: Path,
) -> tuple[Tuned, float, float]:
    """The model with its new start, and the held-out loss before and after. Until then, it is kept in `saved`."""
    held_out = list(islice(episodes(splits[1], glossary, Random(0)), tuning.held_out))
    drawn = episodes(splits[0], glossary, Random(tuning.seed))
    backend = model.backend(Search())
    earlier_start = read_weights(model.tuned.start) if model.tuned.start else None
    integrator = Integrator(backend, learning, starting_weights(backend, learning, earlier_start))
    plan = CosinePlan(tuning.rate, tuning.seed, tuning.validate_every or tuning.steps + 1, tuning.steps)
    inputs = fingerprint_of(model.network), model.tuned, splits, tuning, learning.update
    training = Training(MetaFitting(integrator, not tuning.first_order), plan, held_out, saved, inputs)
    training.run(list(islice(drawn, tuning.batch_size)) for _ in count())
    write_weights(folder / START_FILE, integrator.lora.start | training.best)
    tuned = replace(model.tuned, start=folder / START_FILE, learning=asdict(learning.update))
    return tuned, training.course.first_loss, training.course.least_loss
