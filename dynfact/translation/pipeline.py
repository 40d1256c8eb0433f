"""Documents of segments in, the same documents out: over any back end."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple

from dynfact.adaptation.adadpi.settings import LearningReport
from dynfact.adaptation.settings import AdaptationReport
from dynfact.decoding.backend import Backend, Progress
from dynfact.documents.markup import Code, Parts, merged, plain_text
from dynfact.documents.spans import protect, wording_of
from dynfact.terms.occurrences import missing
from dynfact.translation.masking import Masked
from dynfact.translation.repair import Checked, Repairer, combine
from dynfact.translation.segments import Plan, plan_segment
from dynfact.translation.sentence import Sentence
from dynfact.translation.terminology.session import Session
from dynfact.translation.terminology.terminology import Terminology


class Adapted(NamedTuple):
    denoising: AdaptationReport | None
    learning: LearningReport | None


@dataclass(frozen=True)
class Pipeline:
    backend: Backend
    source_lang: str
    target_lang: str
    split: bool = True
    protect: bool = True
    terms: Terminology | None = None

    def translate(
        self,
        documents: Sequence[Sequence[Parts]],
        names: Sequence[str],
        progress: Progress = lambda share: None,
        session: Session | None = None,
    ) -> list[tuple[list[Checked], Adapted]]:
        """For each document, a result for each segment, and what was learnt. A `session` goes on with its document."""
        translate = self.terms.translate if self.terms else self.backend.translate
        repairer = Repairer(self.backend, self.target_lang, self.protect, translate)
        found_in_text: set[Code] = set()
        plans = [[self._plan(parts, found_in_text) for parts in document] for document in documents]
        masked = [[repairer.mask(sentence) for plan in document for sentence in plan.sentences] for document in plans]
        texts = [[sentence.text for sentence in document] for document in masked]
        total = max(1, sum(map(len, texts)))
        learnt: list[LearningReport | None] = []

        def learning(document: list[Masked]) -> list[Checked]:
            assert self.terms is not None
            with nullcontext(session) if session else self.terms.session() as own:
                found = own.translate([it.text for it in document], lambda it: progress(it * len(document) / total))
                learnt.append(own.report)
                return repairer.settle(document, found)

        def work(part: slice) -> list[Checked]:
            if self.terms and self.terms.integrator:
                return [result for document in masked[part] for result in learning(document)]
            sentences = [sentence for document in masked[part] for sentence in document]
            found = translate(texts[part], lambda share: progress(share * len(sentences) / total))
            return repairer.settle(sentences, found)

        if self.terms:  # holding a sentence to its terms searches again, with its document's weights
            checked, denoised = self.terms.student.adapted(texts, names, work)
        else:
            found, denoised = self.backend.adapt_and_translate(texts, names, progress)
            checked = repairer.settle([sentence for document in masked for sentence in document], found)
        results = dict(zip((it.sentence for document in masked for it in document), checked, strict=True))
        finished = [
            [self._finish(*segment, results, found_in_text) for segment in zip(*both, strict=True)]
            for both in zip(documents, plans, strict=True)
        ]
        return list(zip(finished, map(Adapted, denoised, learnt or [None] * len(denoised)), strict=True))

    def _plan(self, parts: Parts, found_in_text: set[Code]) -> Plan:
        if self.terms and (whole := self.terms.remembered(parts)):
            return Plan([whole], False, ("memory",))
        source = parts
        if self.protect and self.terms:
            parts, found = self.terms.fix_hidden_terms(parts)
            found_in_text |= found
        is_changed = plain_text(parts) != plain_text(source)
        if self.protect:
            parts, found = protect(parts, self.backend.unknown)
            found_in_text |= found
        return replace(plan_segment(parts, self.source_lang, self.split), repairs=("term-inserted",) * is_changed)

    def _finish(self, source: Parts, plan: Plan, results: dict[Sentence, Checked], found_in_text: set[Code]) -> Checked:
        parts, own = source, {sentence: results[sentence].parts for sentence in plan.sentences}
        if plan.repairs or any(translation != sentence.parts() for sentence, translation in own.items()):
            # What was text in the file is text again, and so is escaped as text.
            assembled = plan.assemble(own, self.target_lang)
            parts = merged(it.raw if isinstance(it, Code) and it in found_in_text else it for it in assembled)
        result = combine(parts, [results[it] for it in plan.sentences], *plan.repairs, *["split"] * plan.was_cut)
        if not self.terms:
            return result
        # Checked on the finished segment, so that no route to it can hide a miss.
        lost = missing(self.terms.glossary.find(wording_of(source)), plain_text(parts), self.target_lang)
        flags = (*(flag for flag in result.flags if flag != "term"), *["term"] * bool(lost))
        return replace(result, flags=flags, missed_terms=tuple(match.term.source for match in lost))
