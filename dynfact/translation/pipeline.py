"""Documents of segments in, the same documents out: over any back end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dynfact.decoding.backend import Backend, Progress
from dynfact.documents.markup import Code, Parts, merged
from dynfact.documents.spans import protect
from dynfact.translation.repair import Checked, Repairer, combine
from dynfact.translation.segments import Plan, plan_segment


@dataclass(frozen=True)
class Pipeline:
    backend: Backend
    source_lang: str
    target_lang: str
    split: bool = True
    protect: bool = True

    def translate(
        self, documents: Sequence[Sequence[Parts]], names: Sequence[str], progress: Progress = lambda share: None
    ) -> list[tuple[list[Checked], Any]]:
        """For each document, a result for each segment, and the report of its adaptation."""
        repairer = Repairer(self.backend, self.target_lang, check_amounts=self.protect)
        found_in_text: set[Code] = set()
        plans = [[self._plan(parts, found_in_text) for parts in document] for document in documents]
        masked = [[repairer.mask(sentence) for plan in document for sentence in plan.sentences] for document in plans]
        texts = [[sentence.text for sentence in document] for document in masked]
        total = max(1, sum(map(len, texts)))

        def work(part: slice) -> list[Checked]:
            sentences = [sentence for document in masked[part] for sentence in document]
            found = self.backend.translate(texts[part], lambda share: progress(share * len(sentences) / total))
            return repairer.settle(sentences, found)

        checked, reports = self.backend.adapted(texts, names, work)
        results = dict(zip((it.sentence for document in masked for it in document), checked, strict=True))
        translations = {sentence: result.parts for sentence, result in results.items()}

        def finish(source: Parts, plan: Plan) -> Checked:
            parts = source
            if any(translations[sentence] != sentence.parts() for sentence in plan.sentences):
                # What was text in the file is text again, and so is escaped as text.
                assembled = plan.assemble(translations, self.target_lang)
                parts = merged(it.raw if isinstance(it, Code) and it in found_in_text else it for it in assembled)
            return combine(parts, [results[sentence] for sentence in plan.sentences], *["split"] * plan.was_cut)

        return [(list(map(finish, *pair)), report) for *pair, report in zip(documents, plans, reports, strict=True)]

    def _plan(self, parts: Parts, found_in_text: set[Code]) -> Plan:
        if self.protect:
            parts, found = protect(parts, self.backend.unknown)
            found_in_text |= found
        return plan_segment(parts, self.source_lang, self.split)
