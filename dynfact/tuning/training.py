"""The course of a translation model's tuning: its schedule, when it stops, and going on after a kill."""

import json
import logging
import math
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count, islice
from pathlib import Path
from random import Random

import torch
from tqdm import tqdm

from dynfact.adaptation.fitting import Fitting, TokenPair, batches_of
from dynfact.errors import DynfactError
from dynfact.models.weights import Weights, read_weights, write_weights
from dynfact.storage import StoredFormat, atomic_file, make_private_file

logger = logging.getLogger(__name__)

UNFINISHED = StoredFormat("dynfact unfinished tuning", 1)
SECONDS_BETWEEN_SAVES = 120.0

_WARM_UP = 20  # steps
_FEWEST_BETWEEN_CHECKS, _MOST_BETWEEN_CHECKS = 20, 500  # steps; between these, the loss is checked once in a pass
_LEAST_GAIN = 0.005  # of the dev loss, from one check to the next
_COOL_DOWN = 0.25  # of the steps until the dev loss stopped falling


@dataclass(frozen=True)
class Plan:
    rate: float
    batch_size: int
    seed: int
    steps: float = math.inf
    seconds: float = math.inf


@dataclass
class Course:
    """How far a tuning has come."""

    first_loss: float
    least_loss: float
    step: int = 0
    seconds: float = 0.0
    stalled_at: int = 0
    """The step at which the dev loss had stopped falling, or 0."""

    def used(self, plan: Plan) -> float:
        """The share of its steps or of its time."""
        return max(self.step / plan.steps, self.seconds / plan.seconds)

    def share_of_rate(self, plan: Plan) -> float:
        """It falls to 0 at the end of the budget, or soon after the dev loss has stalled."""
        share = min((self.step + 1) / min(_WARM_UP, plan.steps / 10), 1 - self.used(plan))
        if self.stalled_at:
            share *= max(0.0, 1 - (self.step - self.stalled_at) / (_COOL_DOWN * self.stalled_at))
        return share


class Training:
    """`saved` is where it is kept until it ends. It is taken up only by a tuning with the same `fingerprint`."""

    def __init__(self, fitting: Fitting, plan: Plan, valid: Sequence[TokenPair], saved: Path, fingerprint: str) -> None:
        self._fitting, self._plan, self._valid = fitting, plan, valid
        self._saved, self._fingerprint = saved, fingerprint
        self.best = self._snapshot()
        """The weights with the least dev loss so far."""
        loss = fitting.mean_loss(valid)
        self.course = Course(loss, loss)
        if saved.exists():
            self._take_up()

    def run(self, pairs: Sequence[TokenPair]) -> None:
        course, plan = self.course, self._plan
        a_pass = len(batches_of(pairs, plan.batch_size, Random(0)))
        between_checks = min(max(a_pass, _FEWEST_BETWEEN_CHECKS), _MOST_BETWEEN_CHECKS)
        started, last_saved = time.monotonic() - course.seconds, course.seconds
        with _progress_bar(plan, course, between_checks) as bar:
            for batch in islice(self._batches(pairs), course.step, None):
                if (share := course.share_of_rate(plan)) <= 0:
                    break
                torch.manual_seed(hash((plan.seed, course.step)))  # so that a resumed run drops out the same values
                self._fitting.step(batch, plan.rate * share)
                course.step, course.seconds = course.step + 1, time.monotonic() - started
                if course.step % between_checks == 0:
                    bar.set_description_str(f"dev loss {self._check():.3f}", refresh=False)
                if course.seconds - last_saved >= SECONDS_BETWEEN_SAVES:
                    self._save()
                    last_saved = course.seconds
                _show(bar, plan, course, between_checks)
        self._check()

    def _batches(self, pairs: Sequence[TokenPair]) -> Iterator[Sequence[TokenPair]]:
        for number in count():
            yield from batches_of(pairs, self._plan.batch_size, Random(f"{self._plan.seed} {number}"))

    def _check(self) -> float:
        course, loss = self.course, self._fitting.mean_loss(self._valid)
        if not (course.stalled_at or loss < (1 - _LEAST_GAIN) * course.least_loss):
            course.stalled_at = course.step
        if loss < course.least_loss:
            course.least_loss, self.best = loss, self._snapshot()
        return loss

    def _snapshot(self) -> Weights:
        return {name: weight.detach().to("cpu", copy=True) for name, weight in self._fitting.weights.items()}

    def _save(self) -> None:
        about = json.dumps(UNFINISHED.stamp({"fingerprint": self._fingerprint, "course": asdict(self.course)}))
        tensors = self._fitting.state() | {f"best/{name}": weight for name, weight in self.best.items()}
        with atomic_file(self._saved) as path:
            make_private_file(path)
            write_weights(path, tensors | {"about": torch.tensor(list(about.encode()), dtype=torch.uint8)})

    def _take_up(self) -> None:
        tensors = read_weights(self._saved)
        try:
            about = UNFINISHED.check(json.loads(bytes(tensors.pop("about").tolist())), self._saved)
        except (KeyError, ValueError) as error:
            raise DynfactError(f"{self._saved} is no unfinished tuning: move it, or choose another folder") from error
        if about["fingerprint"] != self._fingerprint:
            raise DynfactError(
                f"{self._saved} is from a tuning with other data or settings: repeat that command, or remove the file"
            )
        self.course, self.best = Course(**about["course"]), {name: tensors.pop(f"best/{name}") for name in self.best}
        self._fitting.restore(tensors)
        logger.warning("going on from step %d", self.course.step)


def _has_budget(plan: Plan) -> bool:
    return math.isfinite(min(plan.steps, plan.seconds))


def _progress_bar(plan: Plan, course: Course, between_checks: int) -> tqdm:
    """Without a budget, the end is not known, so it shows the way to the next check."""
    goal = "left" if _has_budget(plan) else "to the next check"
    return tqdm(
        desc=f"dev loss {course.least_loss:.3f}",
        total=1.0,
        initial=_done(plan, course, between_checks),
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, about {remaining} " + goal,
        mininterval=0.5 if sys.stderr.isatty() else 30,
        miniters=0,
        leave=False,
    )


def _done(plan: Plan, course: Course, between_checks: int) -> float:
    return min(1.0, course.used(plan)) if _has_budget(plan) else course.step % between_checks / between_checks


def _show(bar: tqdm, plan: Plan, course: Course, between_checks: int) -> None:
    if (done := _done(plan, course, between_checks)) < bar.n:
        bar.n = bar.last_print_n = 0
    bar.update(done - bar.n)
