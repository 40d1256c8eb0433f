"""Running meta-initialisation, for either kind of model."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from random import Random

from safetensors.torch import save_file
from tqdm import trange

from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.adaptation.adadpi.meta import held_out_loss, meta_train
from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.adaptation.adadpi.starting_weights import starting_weights
from dynfact.backends.model import Model
from dynfact.decoding.settings import Search
from dynfact.models.tuned import START_FILE, Tuned
from dynfact.models.weights import read_weights
from dynfact.terms.glossary import Glossary
from dynfact.tuning.examples import Example, episodes
from dynfact.tuning.settings import Tuning


def initialise(
    model: Model,
    splits: tuple[Sequence[Example], Sequence[Example]],
    glossary: Glossary,
    tuning: Tuning,
    learning: TermLearning,
    folder: Path,
) -> tuple[Tuned, float, float]:
    """The model with its new start, and the held-out loss before and after."""
    held_out = list(islice(episodes(splits[1], glossary, Random(0)), tuning.held_out))
    training = episodes(splits[0], glossary, Random(tuning.seed))
    backend = model.backend(Search())
    earlier_start = read_weights(model.tuned.start) if model.tuned.start else None
    integrator = Integrator(backend, learning, starting_weights(backend, learning, earlier_start))
    before = held_out_loss(integrator, integrator.lora.start, held_out)
    batches = (list(islice(training, tuning.batch_size)) for _ in trange(tuning.steps, mininterval=5, leave=False))
    shares = ((step + 0.5) / tuning.steps for step in range(tuning.steps))
    rates = (tuning.rate * min(10 * share, (1 + math.cos(math.pi * share)) / 2) for share in shares)
    start = meta_train(integrator, batches, rates, second_order=not tuning.first_order)
    save_file({name: weight.cpu() for name, weight in start.items()}, folder / START_FILE)
    return (
        replace(model.tuned, start=folder / START_FILE, learning=asdict(learning.update)),
        before,
        held_out_loss(integrator, start, held_out),
    )
