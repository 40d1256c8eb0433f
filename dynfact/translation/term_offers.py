"""What the repairs of terms share: marking the candidates that they offer, and letting the model choose."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import regex
import torch

from dynfact.backends.protocol import Backend, Candidate, Lesson
from dynfact.translation.sentence import Sentence

_SCORED_AT_ONCE = 16

Offers = Mapping[Sentence, list[Candidate]]


@torch.no_grad()
def losses_of(backend: Backend, offers: Offers) -> dict[Sentence, dict[Candidate, float]]:
    """For the real source. A candidate that has no rival is not scored."""
    losses = {sentence: dict.fromkeys(offered, 0.0) for sentence, offered in offers.items()}
    rivals = [(sentence, candidate) for sentence, own in losses.items() if len(own) > 1 for candidate in own]
    for first in range(0, len(rivals), _SCORED_AT_ONCE):
        batch = rivals[first : first + _SCORED_AT_ONCE]
        lessons = [Lesson(sentence.query, candidate.text, sentence.context) for sentence, candidate in batch]
        for (sentence, candidate), loss in zip(batch, backend.losses(lessons).tolist(), strict=True):
            losses[sentence][candidate] = loss
    return losses


def take_cheapest(backend: Backend, offers: Offers, penalty: Callable[[Sentence, Candidate], float]) -> list[Sentence]:
    """By its loss and its penalty, both in nats. Returns the sentences that changed."""
    changed = []
    for sentence, losses in losses_of(backend, offers).items():
        costs = {candidate: loss + penalty(sentence, candidate) for candidate, loss in losses.items()}
        if (cheapest := min(costs, key=costs.__getitem__)) != sentence.best:
            sentence.candidates = [cheapest, *sentence.candidates]
            changed.append(sentence)
    return changed


def marked(repair: str, candidate: Candidate, earlier: Candidate | None = None) -> Candidate:
    """The candidate, marked with this repair and the repairs of terms that led to it."""
    kept = [name for name in earlier.repairs if name.startswith("term-")] if earlier else []
    return replace(candidate, repairs=tuple(dict.fromkeys([*kept, *candidate.repairs, repair])))


def cased(word: str, text: str, place: int) -> str:
    """With a capital at the start of a sentence, unless it has one of its own elsewhere, as iPhone does."""
    begins = not regex.search(r"\w", text[:place]) and not text[place : place + 1].islower()
    return word[0].upper() + word[1:] if begins and word.split()[0].islower() else word
