"""The loop of `dynfact tune sft` and `meta`: the schedule, when it stops, and going on after a kill."""

import hashlib
import json
import logging
import math
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Generic

import torch
from tqdm import tqdm

from dynfact.adaptation.fitting import Example, Fitting
from dynfact.errors import DynfactError
from dynfact.models.weights import Weights, read_weights, write_weights
from dynfact.storage import StoredFormat, atomic_file, make_private_file

logger = logging.getLogger(__name__)

UNFINISHED = StoredFormat("dynfact unfinished tuning", 1)
SECONDS_BETWEEN_SAVES = 120.0

_WARM_UP, _FULL_RATE = 20, 500  # steps; after the second, the rate falls with the square root of the step
_LEAST_GAIN = 0.005  # of the dev loss, from one check to the next
_RECENCY = 2  # a step's weights count in the average by this power of its number


@dataclass(frozen=True)
class Plan:
    rate: float
    seed: int
    between_checks: int
    """Steps from one measure of the dev loss to the next."""
    steps: float = math.inf
    seconds: float = math.inf

    @property
    def has_budget(self) -> bool:
        return math.isfinite(min(self.steps, self.seconds))

    def used(self, course: "Course") -> float:
        """The share of its steps or of its time."""
        return max(course.step / self.steps, course.seconds / self.seconds)

    def share_of_rate(self, course: "Course") -> float:
        """It falls to 0 at the end of a budget."""
        warmed = (course.step + 1) / min(_WARM_UP, self.steps / 10)
        return min(warmed, 1 - self.used(course)) * min(1.0, math.sqrt(_FULL_RATE / (course.step + 1)))

    def share_of_average(self, step: int) -> float:
        return (_RECENCY + 1) / (step + _RECENCY)

    def has_stalled(self, least_loss: float, loss: float) -> bool:
        return not loss < (1 - _LEAST_GAIN) * least_loss


class CosinePlan(Plan):
    """AdaDPI's: it takes all its steps, and judges a step's own weights."""

    def share_of_rate(self, course: "Course") -> float:
        middle = (course.step + 0.5) / self.steps
        return min(10 * middle, (1 + math.cos(math.pi * middle)) / 2)

    def share_of_average(self, step: int) -> float:
        return 1.0

    def has_stalled(self, least_loss: float, loss: float) -> bool:
        return False


@dataclass
class Course:
    """How far a tuning has come."""

    first_loss: float
    least_loss: float
    step: int = 0
    seconds: float = 0.0
    has_stalled: bool = False


class Training(Generic[Example]):
    """`saved` is where it is kept until it ends. It is taken up only by a tuning whose `inputs` have the same repr.

    The dev loss is that of a running average of the weights. That is about as low as if the rate had just fallen to 0,
    so a run can end at any check.
    """

    def __init__(
        self, fitting: Fitting[Example], plan: Plan, valid: Sequence[Example], saved: Path, inputs: object
    ) -> None:
        self._fitting, self._plan, self._valid = fitting, plan, valid
        self._saved, self._fingerprint = saved, hashlib.sha256(repr((inputs, valid)).encode()).hexdigest()
        self._average = {name: weight.detach().clone() for name, weight in fitting.weights.items()}
        self.best = _on_the_host(self._average)
        """The weights with the least dev loss so far."""
        if saved.exists():
            self._take_up()
        else:
            loss = fitting.mean_loss(self._average, valid)
            self.course = Course(loss, loss)

    def run(self, batches: Iterable[Sequence[Example]]) -> None:
        """`batches` begin with the first step's, also if the tuning was taken up."""
        course, plan = self.course, self._plan
        started, last_saved = time.monotonic() - course.seconds, course.seconds
        with _progress_bar(plan, course) as bar:
            for batch in islice(batches, course.step, None):
                if plan.used(course) >= 1 or course.has_stalled:
                    break
                self._step(batch)
                if course.step % plan.between_checks == 0:
                    least, loss = course.least_loss, self._check(self._average)
                    course.has_stalled = plan.has_stalled(least, loss)
                    bar.set_description_str(f"dev loss {loss:.3f}", refresh=False)
                course.seconds = time.monotonic() - started
                if course.seconds - last_saved >= SECONDS_BETWEEN_SAVES:
                    self._save()
                    last_saved = course.seconds
                _show(bar, plan, course)
        self._check({name: weight.detach() for name, weight in self._fitting.weights.items()})

    def _step(self, batch: Sequence[Example]) -> None:
        course, plan = self.course, self._plan
        torch.manual_seed(hash((plan.seed, course.step)))  # so that a resumed run drops out the same values
        self._fitting.step(batch, plan.rate * plan.share_of_rate(course))
        course.step += 1
        share = plan.share_of_average(course.step)
        with torch.no_grad():
            torch._foreach_lerp_(list(self._average.values()), list(self._fitting.weights.values()), share)

    def _check(self, weights: Weights) -> float:
        if (loss := self._fitting.mean_loss(weights, self._valid)) < self.course.least_loss:
            self.course.least_loss, self.best = loss, _on_the_host(weights)
        return loss

    def _save(self) -> None:
        about = json.dumps(UNFINISHED.stamp({"fingerprint": self._fingerprint, "course": asdict(self.course)}))
        tensors = self._fitting.state()
        for name, weight in self.best.items():
            tensors |= {f"best/{name}": weight, f"average/{name}": self._average[name]}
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
        self.course = Course(**about["course"])
        for name in self.best:
            self.best[name].copy_(tensors.pop(f"best/{name}"))
            self._average[name].copy_(tensors.pop(f"average/{name}"))
        self._fitting.restore(tensors)
        logger.warning("going on from step %d", self.course.step)


def unfinished_file(destination: Path) -> Path:
    destination = destination.resolve()
    return destination.with_name(f"{destination.name}.unfinished.safetensors")


def _on_the_host(weights: Weights) -> Weights:
    return {name: weight.to("cpu", copy=True) for name, weight in weights.items()}


def _progress_bar(plan: Plan, course: Course) -> tqdm:
    """Without a budget, the end is not known, so it shows the way to the next check."""
    goal = "left" if plan.has_budget else "to the next check"
    return tqdm(
        desc=f"dev loss {course.least_loss:.3f}",
        total=1.0,
        initial=_done(plan, course),
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, about {remaining} " + goal,
        mininterval=0.5 if sys.stderr.isatty() else 30,
        miniters=0,
        leave=False,
    )


def _done(plan: Plan, course: Course) -> float:
    return min(1.0, plan.used(course)) if plan.has_budget else course.step % plan.between_checks / plan.between_checks


def _show(bar: tqdm, plan: Plan, course: Course) -> None:
    if (done := _done(plan, course)) < bar.n:
        bar.n = bar.last_print_n = 0
    bar.update(done - bar.n)
