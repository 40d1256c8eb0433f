"""What `dynfact tune sft` has added to a translation model's weights. It is kept apart from them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import torch

from dynfact.errors import DynfactError
from dynfact.models.context.base import DocumentModel
from dynfact.models.subject import Subject
from dynfact.models.weights import Weights, read_weights, write_weights
from dynfact.text.house_style import HouseStyle

_SAMPLED = 64  # values of each weight, for a fingerprint


def fingerprint_of(model: torch.nn.Module) -> bytes:
    """Any training changes it."""
    samples = [weight.flatten()[:_SAMPLED].float() for _, weight in sorted(model.state_dict().items())]
    return hashlib.sha256(torch.cat(samples).cpu().numpy().tobytes()).digest()


@dataclass(frozen=True, eq=False)
class Change:
    differences: Weights
    base: bytes
    """The fingerprint of the model that they are added to."""
    subject: Subject

    @classmethod
    def read(cls, path: Path) -> "Change":
        weights = read_weights(path)
        try:
            base, words, values = (weights.pop(f"about.{name}").tolist() for name in ("base", "words", "familiarity"))
            style = HouseStyle(*(bytes(weights.pop(f"about.{name}").tolist()).decode() for name in HouseStyle._fields))
        except KeyError as error:
            raise DynfactError(f"{path} is damaged: it lacks {error}") from error
        return cls(weights, bytes(base), Subject(dict(zip(words, values, strict=True)), style))

    def write(self, path: Path) -> None:
        about = {
            "about.base": torch.tensor(list(self.base), dtype=torch.uint8),
            "about.words": torch.tensor(list(self.subject.familiarity), dtype=torch.long),
            "about.familiarity": torch.tensor(list(self.subject.familiarity.values())),
        }
        for name, habit in self.subject.style._asdict().items():
            about[f"about.{name}"] = torch.tensor(list(habit.encode()), dtype=torch.uint8)
        write_weights(path, {name: it.to("cpu", torch.float16) for name, it in self.differences.items()} | about)

    @torch.no_grad()
    def add_to(self, model: DocumentModel, share: float, name: object) -> None:
        """To a model that has just been loaded. Its tensors are replaced, since they may be mapped from a file."""
        if fingerprint_of(model) != self.base:
            raise DynfactError(f"the weights of {name} have changed since it was tuned: restore them, or tune it again")
        for key, weight in model.named_parameters():
            if share and key in self.differences:
                weight.data = weight.add(self.differences[key], alpha=share)
