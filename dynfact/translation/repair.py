"""Check, don't hope: a sentence's translation is accepted, tried again, or flagged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from dynfact.decoding.backend import Backend, Candidate, Progress
from dynfact.documents.amounts import lost_amounts
from dynfact.documents.markup import Parts, merged, plain_text, spell
from dynfact.documents.sentences import pause_near_middle
from dynfact.translation.masking import Masked
from dynfact.translation.placing import place_anchors, restore_words
from dynfact.translation.segments import Plan, cut_at, with_words
from dynfact.translation.sentence import Sentence

_SHORTEST_TO_HALVE = 40


@dataclass(frozen=True)
class Checked:
    parts: Parts
    flags: tuple[str, ...] = ()
    repairs: tuple[str, ...] = ()
    missed_terms: tuple[str, ...] = ()


def combine(parts: Parts, results: Sequence[Checked], *repairs: str) -> Checked:
    flags = dict.fromkeys(flag for result in results for flag in result.flags)
    return Checked(parts, tuple(flags), tuple(dict.fromkeys([*repairs, *(r for it in results for r in it.repairs)])))


class Repairer:
    def __init__(
        self,
        backend: Backend,
        target_lang: str,
        check_amounts: bool,
        translate: Callable[[Sequence[Sequence[str]], Progress], list[list[Candidate]]],
    ) -> None:
        self.translate = translate
        self.backend, self.target_lang, self.check_amounts = backend, target_lang, check_amounts

    def mask(self, sentence: Sentence, second_try: bool = False) -> Masked:
        return Masked(sentence, lambda text: not self.backend.unknown(text), second_try)

    def settle(self, sentences: Sequence[Masked], found: Sequence[list[Candidate]]) -> list[Checked]:
        """What fails is tried again without context: with other stand-ins, and then in halves."""
        results = list(map(self._choose, sentences, found))
        for attempt in (self._with_other_stand_ins, self._in_halves):
            failed = [index for index, result in enumerate(results) if set(result.flags) - {"term"}]
            again = attempt([sentences[index].sentence for index in failed], [results[index] for index in failed])
            for index, result in zip(failed, again, strict=True):
                if result and not result.flags:
                    results[index] = result
        return results

    def _alone(self, sentences: Sequence[Masked]) -> list[Checked]:
        found = self.translate([[it.text] for it in sentences], lambda share: None) if sentences else []
        return list(map(self._choose, sentences, found))

    def _with_other_stand_ins(self, sentences: list[Sentence], firsts: list[Checked]) -> list[Checked | None]:
        """An amount that was lost becomes a code too."""
        tries = [
            with_words(it, self._lost(it.text, plain_text(first.parts)))
            for it, first in zip(sentences, firsts, strict=True)
        ]
        results = iter(self._alone([self.mask(it, second_try=True) for it, _ in tries if it.words]))

        def finish(result: Checked, amounts: list) -> Checked:
            return combine(merged(spell([it]) if it in amounts else it for it in result.parts), [result], "retried")

        return [finish(next(results), amounts) if it.words else None for it, amounts in tries]

    def _in_halves(self, sentences: list[Sentence], firsts: list[Checked]) -> list[Checked | None]:
        plans = [
            Plan(cut_at(it, [pause_near_middle(it.text, 0, len(it.text))]), True)
            if len(it.text) >= _SHORTEST_TO_HALVE
            else None
            for it in sentences
        ]
        halves = [half for plan in plans if plan for half in plan.sentences]
        results = dict(zip(halves, self._alone(list(map(self.mask, halves))), strict=True))
        parts = {half: result.parts for half, result in results.items()}
        return [
            combine(plan.assemble(parts, self.target_lang), [results[it] for it in plan.sentences], "split")
            if plan
            else None
            for plan in plans
        ]

    def _lost(self, source: str, translation: str) -> list[str]:
        return lost_amounts(source, translation) if self.check_amounts else []

    def _choose(self, masked: Masked, candidates: list[Candidate]) -> Checked:
        """The best candidate that has no fault, or else the best of all."""
        source = masked.sentence

        def faults(candidate: Candidate) -> tuple[str, ...]:
            own = {
                "placeholder": not masked.unmask(candidate.text)[1],
                "amount": self._lost(source.text, candidate.text),
            }
            return (*candidate.flags, *(name for name, is_fault in own.items() if is_fault))

        # Candidates are in the order that the repair of terms gave them, so a missed term is no reason to rerank.
        sound = (it for it in candidates if set(faults(it)) <= {"term"} & set(candidates[0].flags))
        chosen = next(sound, candidates[0])
        result = Checked([], faults(chosen), chosen.repairs + ("reranked",) * (chosen is not candidates[0]))
        target = masked.unmask(chosen.text)[0]
        if not target.text.strip():
            return replace(result, parts=source.parts(), flags=tuple(dict.fromkeys([*result.flags, "empty"])))
        if chosen.text == masked.text:
            return replace(result, parts=source.parts())
        if len(target.words) < len(source.words):
            target = restore_words(source, target, self.backend.align)
        return replace(result, parts=place_anchors(source, target, self.backend.align).parts())
