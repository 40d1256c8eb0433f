"""Searching for the rows of an encoded batch, and checking what comes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from dynfact.decoding.beam import Hypothesis, Request, Stepper, beam_search
from dynfact.decoding.checks import find_faults
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.batch import Encoded, History, Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState
from dynfact.models.vocabulary import Tokenizer


@dataclass(frozen=True)
class Outcome:
    """What became of one sentence."""

    hypotheses: list[Hypothesis]
    """Best first."""
    flags: tuple[str, ...] = ()
    """What is still wrong with the best."""
    repairs: tuple[str, ...] = ()

    @property
    def tokens(self) -> list[int]:
        return self.hypotheses[0].tokens


def banned_ids(model: DocumentModel, tokenizer: Tokenizer, allow_unknown: bool = False) -> Tensor:
    allowed = {model.vocabulary.eos, tokenizer.unk} if allow_unknown else {model.vocabulary.eos}
    banned = [index for index in tokenizer.special if index not in allowed]
    return torch.tensor(banned, dtype=torch.long, device=model.device)


def search_rows(
    model: DocumentModel,
    encoded: Encoded,
    rows: Sequence[int],
    history: History,
    settings: SearchSettings,
    forced: Mapping[int, Tokens],
    retry: bool = True,
    pauses: Callable[[Tensor, Tensor, list[int]], bool] | None = None,
) -> dict[int, Outcome]:
    """Translate `rows` together. What fails is searched again, without unknown tokens or repetition."""

    def next_logits(tokens: Ragged, state: DecoderState) -> Tensor:
        return model.logits(model.decode(tokens, state).features.last())

    def request(row: int) -> Request:
        prefix = model.prefix(encoded, row, history)
        wanted = int(settings.max_length_a * len(encoded.batch.sentences[row]) + settings.max_length_b)
        return Request(
            prefix,
            min(wanted, model.config.transformer.decoder.max_positions - len(prefix)),
            forced.get(row, ()),
            # T5 would glue a sentence to its context, in the few pieces that can stand inside a word.
            inside_words if len(prefix) > len(model.vocabulary.target_start) else None,
        )

    target = model.vocabulary.target
    inside_words = torch.tensor(target.never_first, dtype=torch.long, device=model.device) if history.tokens else None
    banned = banned_ids(model, target, retry and target.spells_unknown)
    stepper = Stepper(next_logits, model.vocabulary.eos, banned, pauses)
    found = beam_search(stepper, model.start(encoded, rows, history), list(map(request, rows)), settings)
    if not all(found):
        raise DynfactError("the model's scores are not numbers: its weights are damaged, or its precision is too low")
    outcomes = {
        row: Outcome(best, tuple(find_faults(encoded.batch.sentences[row], best[0], target)))
        for row, best in zip(rows, found, strict=True)
    }
    if retry and (failed := [row for row in rows if outcomes[row].flags]):
        stricter = replace(settings, no_repeat_ngram=min(settings.no_repeat_ngram or 3, 3))
        misspelt = [row for row in failed if outcomes[row].flags == ("unknown",)]
        for again, how in [(misspelt, settings), ([row for row in failed if row not in misspelt], stricter)]:
            seconds = search_rows(model, encoded, again, history, how, forced, retry=False) if again else {}
            outcomes |= {row: replace(it, repairs=("retried",)) for row, it in seconds.items() if not it.flags}
    return outcomes
