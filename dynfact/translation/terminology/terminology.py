"""All that a translator knows of terms, between the pipeline and the back end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.decoding.backend import Candidate, Progress, Query, Student
from dynfact.documents.markup import Code, Parts, merged, plain_text
from dynfact.documents.spans import wording_of
from dynfact.errors import DynfactError
from dynfact.terms.cache import DiscourseCache
from dynfact.terms.glossary import Glossary
from dynfact.terms.memory import Memory
from dynfact.translation.terminology.clerk import Clerk
from dynfact.translation.terminology.enforcement import Case, Enforcer, hints_for
from dynfact.translation.terminology.knowledge import Knowledge, recalled
from dynfact.translation.terminology.session import Session

_REPAIRED_AT_ONCE = 256


@dataclass
class Terminology:
    student: Student
    clerk: Clerk
    glossary: Glossary
    memory: Memory | None = None
    repairs: bool = True
    integrator: Integrator | None = None
    """None if no weights learn."""
    carried: DiscourseCache | None = None
    """If there is one, each document goes on from the cache of the last."""
    _is_busy: bool = False

    @property
    def _enforcer(self) -> Enforcer:
        return Enforcer(self.student, self.glossary.target_lang)

    def translate(self, documents: Sequence[Sequence[str]], progress: Progress) -> list[list[Candidate]]:
        """With repairs, and no learning."""
        sources = [source for document in documents for source in document]
        drafts = self.student.translate(documents, lambda share: progress(0.7 * share))
        cases: list[Case] = []
        for document in documents:
            history: list[tuple[str, str]] = []
            for source in document:
                matches, found = self.glossary.find(source), recalled(self.memory, source) or drafts[len(cases)]
                context = tuple(history[self.student.context_start(len(history)) :])
                cases.append(Case(Query(source, context, hints=hints_for(matches)), matches, found))
                history += [(source, found[0].text)] * (not found[0].flags)
        for first in range(0, len(cases) * self.repairs, _REPAIRED_AT_ONCE):
            self._enforcer.enforce(group := cases[first : first + _REPAIRED_AT_ONCE])
            progress(0.3 * len(group) / len(sources))
        return list(map(self._enforcer.flagged, cases))

    @contextmanager
    def session(self) -> Iterator[Session]:
        """What is learnt inside the block is gone after it."""
        assert self.integrator is not None
        if self._is_busy:
            raise DynfactError("this translator is in the middle of another document: finish that one first")
        cache = self.carried or DiscourseCache(self.clerk.pair)
        knowledge = Knowledge(self.glossary, self.memory, cache, self.clerk, self.integrator.settings)
        self._is_busy = True
        try:
            with self.integrator.attached():
                yield Session(self.integrator, knowledge, self._enforcer, self.repairs)
                if self.carried:
                    knowledge.summarise(at_end=True)
        finally:
            self._is_busy = False

    def remembered(self, parts: Parts) -> str | None:
        """The memory's translation of a whole segment without markup, inside the segment's own margins."""
        text = plain_text(parts)
        found = self.memory.translation(text) if self.memory and all(isinstance(it, str) for it in parts) else None
        return found and text[: len(text) - len(text.lstrip())] + found + text[len(text.rstrip()) :]

    def fix_hidden_terms(self, parts: Parts) -> tuple[list[str | Code], set[Code]]:
        """A term that the model would never see, because it holds a protected span, becomes its target at once."""
        result: list[str | Code] = []
        for part in parts:
            if isinstance(part, str):
                done, wording = 0, self.glossary.find(wording_of([part]))
                for term, start, end in self.glossary.find(part):
                    is_protected = (term, start, end) not in wording
                    if self.student.unknown(part[start:end]) or (
                        is_protected and wording_of([term.source]) != term.source
                    ):
                        result += [part[done:start], Code(term.targets[0])]
                        done = end
                part = part[done:]
            result.append(part)
        return merged(result), {it for it in result if isinstance(it, Code)} - {
            it for it in parts if isinstance(it, Code)
        }
