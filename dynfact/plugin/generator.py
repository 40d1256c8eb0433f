"""Our adaptation and search in the place of fairseq's sequence generator."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from dynfact.data.prepared import Split
from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.cutting import longest_part, with_context
from dynfact.decoding.ensemble import mean_probability
from dynfact.decoding.reading import Member
from dynfact.decoding.search import search_with_ensemble
from dynfact.decoding.search_settings import SearchSettings
from dynfact.decoding.sources import Source
from dynfact.errors import DynfactError
from dynfact.models.batch import Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.plugin.adapted_model import adapted_models
from dynfact.plugin.alignments import hard_alignment, soft_alignment, word_attention
from dynfact.plugin.datasets import Passage, WholeDocuments
from dynfact.plugin.search_flags import generation_settings

logger = logging.getLogger(__name__)

Adapted = list[list[list[Source]]]
"""For each model, each passage's sources."""


class DocumentGenerator:
    def __init__(
        self,
        models: Sequence[DocumentModel],
        args: Namespace,
        memory: Split | None = None,
        others: WholeDocuments | None = None,
    ) -> None:
        """With `others`, each document is adapted to another one of those, as a control."""
        self.search, self.args, self.vocabulary = generation_settings(args), args, models[0].vocabulary
        self.eos = self.vocabulary.eos  # fairseq reads it
        for model in models:
            with_context(model, self.search.context)  # refuses a context that the model cannot give, before any work
        self.ensemble = adapted_models(models, args, memory)
        self._others = others
        if others and not any(own.denoises for own in self.ensemble):
            raise DynfactError("--adapt-to-another needs a model that has an adapter, and --adapt-copies above 0")

    def generate(self, passages: list[Passage]) -> list[list[dict[str, Any]]]:
        """For each sentence, its hypotheses in fairseq's form."""
        found: list[list[Hypothesis]] = []
        for run in pack([1] * len(passages), min(own.documents_at_once for own in self.ensemble)):
            group = passages[run.start : run.stop]
            studied = [self._others.half_away(passage) for passage in group] if self._others else group
            adapted = [list(map(own.sources, group, studied)) for own in self.ensemble]
            if self.args.score_reference:
                found += self._score(group, adapted)
            else:
                found += self._search(group, adapted, self.search, max(0, self.args.prefix_size))
        sentences = (
            own for passage in passages for own in zip(passage.ids, passage.texts, passage.sources, strict=True)
        )
        results = []
        for (index, text, tokens), hypotheses in zip(sentences, found, strict=True):
            if remarks := hypotheses[0].repairs + hypotheses[0].flags:
                logger.warning("sentence %d: %s", index, ", ".join(remarks))
            results.append([self._for_fairseq(hypothesis, text, tokens) for hypothesis in hypotheses])
        return results

    def _search(
        self, passages: list[Passage], adapted: Adapted, settings: SearchSettings, prefix_size: int
    ) -> list[list[Hypothesis]]:
        def begun(passage: Passage, sources: list[Source]) -> list[Source]:
            targets = passage.targets or [[]] * len(sources)
            return [
                replace(source, number=index, forced=[*target, self.eos][:prefix_size])
                for source, index, target in zip(sources, passage.ids, targets, strict=True)
            ]

        members = [
            Member(own.model, list(map(begun, passages, documents)))
            for own, documents in zip(self.ensemble, adapted, strict=True)
        ]
        return search_with_ensemble(members, settings)

    def _score(self, passages: list[Passage], adapted: Adapted) -> list[list[Hypothesis]]:
        targets = [target for passage in passages for target in passage.targets]
        by_model = [
            own.score(passages, documents, self.search.context)
            for own, documents in zip(self.ensemble, adapted, strict=True)
        ]
        attentions = (
            self._attention_of_references(passages, adapted) if self.search.attention else [None] * len(targets)
        )
        found = []
        for target, attention, *scores in zip(targets, attentions, *by_model, strict=True):
            log_probs = mean_probability(list(map(torch.tensor, scores))).tolist()
            score = sum(log_probs) / len(log_probs) ** self.search.length_penalty
            found.append([Hypothesis(list(target), log_probs, score, attention=attention)])
        return found

    def _attention_of_references(self, passages: list[Passage], adapted: Adapted) -> list[Any]:
        """From a search that is forced to write them."""
        limit = min(longest_part(own.model) for own in self.ensemble)
        for passage in passages:
            for index, source, target in zip(passage.ids, passage.sources, passage.targets, strict=True):
                if max(len(source), len(target)) > limit:
                    raise DynfactError(f"sentence {index} is too long to align: it has over {limit} tokens")
        forcing = replace(self.search, beam=1, max_length_a=0, max_length_b=limit)
        return [best.attention for best, *_ in self._search(passages, adapted, forcing, limit + 1)]

    def _for_fairseq(self, hypothesis: Hypothesis, source: str, source_tokens: Tokens) -> dict[str, Any]:
        alignment = None
        if kind := self.args.print_alignment:
            printed = soft_alignment if kind == "soft" else hard_alignment
            alignment = printed(word_attention(self.vocabulary, source, source_tokens, hypothesis))
        return {
            "tokens": torch.tensor([*hypothesis.tokens, self.eos]),
            "score": hypothesis.score,
            "positional_scores": torch.tensor(hypothesis.log_probs),
            "alignment": alignment,
        }
