"""Concatenation: the previous sentences go before this one, on the source side and as a forced prefix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from dynfact.models.batch import Batch, Encoded, History, Tokens
from dynfact.models.context.base import DocumentModel, option, register
from dynfact.models.context.blocks import require_positive
from dynfact.models.context.stacked import Item, encode_with_changes
from dynfact.models.ragged import Ragged


@register("concat")
class Concat(DocumentModel):
    """Only the current sentence is scored or generated, so each sentence has exactly one translation."""

    @dataclass(frozen=True)
    class Options:
        context_sentences: int = option(1, "how many previous sentences to prepend")
        target_context: Literal["sequential", "draft", "none"] = option(
            "sequential",
            "force the final earlier translations, force drafts of them, or force nothing (2-to-1)",
        )
        separator: Literal["eos", "none"] = option("eos", "what stands between the sentences")

    def build(self) -> None:
        require_positive(context_sentences=self.options.context_sentences)
        self.window = self.options.context_sentences
        self.history = self.options.target_context
        self._separator = [self.vocabulary.eos] if self.options.separator == "eos" else []
        self.may_stray = self.history == "draft" and not self._separator

    def encode(self, batch: Batch) -> Encoded:
        return Encoded(batch, [])  # which sentences are joined depends on which have a translation

    def source_states(self, encoded: Encoded, rows: Sequence[int], history: History | None) -> Ragged:
        sentences = encoded.batch.sentences
        context = [[sentences[earlier] for earlier in self._context(encoded.batch, row, history)] for row in rows]
        joined = {row: [*self._join(before), *sentences[row]] for row, before in zip(rows, context, strict=True)}
        if not any(encoded.changes):
            return self.encode_sentences([joined[row] for row in rows])
        order = sorted(rows)  # which brings each document's rows together
        items = [Item(encoded.changes[row], [joined[row]]) for row in order]
        found = encode_with_changes(self, items, lambda own, some: own.encode_sentences([*chain(*some)]), math.inf)
        states = dict(zip(order, (row for part in found for row in part.split()), strict=True))
        return Ragged.join([states[row] for row in rows])

    def prefix(self, encoded: Encoded, row: int, history: History) -> list[int]:
        earlier = [] if self.history == "none" else self._context(encoded.batch, row, history)
        return self.vocabulary.target_start + self._join([history.tokens[before] for before in earlier])

    def remember(self, history: History, encoded: Encoded, translations: dict[int, Tokens]) -> None:
        history.tokens |= translations

    def _join(self, sentences: Sequence[Tokens]) -> list[int]:
        return [token for sentence in sentences for token in (*sentence, *self._separator)]

    def _context(self, batch: Batch, row: int, history: History | None) -> list[int]:
        """The nearest earlier rows that have a translation and fit. Context gives way, never the sentence."""
        if not self.wants_context(batch.sentences[row]):
            return []
        own = len(batch.sentences[row])
        source_room = self.max_source_tokens - own
        target_room = min(self.max_target_tokens // 2, self.max_target_tokens - 3 * own)
        rows: list[int] = []
        for earlier in reversed(batch.previous(row, self.options.context_sentences)):
            source_room -= len(batch.sentences[earlier]) + 1
            if history is not None and self.history != "none":
                if earlier not in history.tokens:
                    break
                target_room -= len(history.tokens[earlier]) + 1
                if target_room < 0:
                    break
            if source_room < 0:
                break
            rows.insert(0, earlier)
        return rows
