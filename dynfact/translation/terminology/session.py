"""AdaDPI's loop over one document (algorithm 1): draft, see what triggers, retrieve, update, and translate again."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.adaptation.adadpi.settings import LearningReport, Moment
from dynfact.adaptation.adadpi.trigger import Threshold
from dynfact.decoding.backend import Candidate, Lesson, Progress, Query, Watch
from dynfact.translation.terminology.enforcement import Case, Enforcer, hints_for
from dynfact.translation.terminology.knowledge import Knowledge, recalled


class Session:
    def __init__(self, integrator: Integrator, knowledge: Knowledge, enforcer: Enforcer, repairs: bool) -> None:
        self.integrator, self.knowledge, self.enforcer, self.repairs = integrator, knowledge, enforcer, repairs
        self.student, self.settings = integrator.student, integrator.settings
        self.report, self.threshold = LearningReport(), Threshold(self.settings)
        self._history: list[tuple[str, str]] = []
        heads = tuple(map(int, filter(None, self.settings.heads.split(","))))
        self._watch = Watch(None if self.settings.layer < 0 else self.settings.layer, heads)

    def translate(self, sentences: Sequence[str], progress: Progress) -> list[list[Candidate]]:
        """The next sentences of the document."""
        settings = self.settings
        is_serial = settings.trigger == "token" or settings.keep == "sentence" or self.student.context_start(1) == 0
        size, found = 1 if is_serial else settings.window, []
        self.knowledge.preview(sentences)
        for first in range(0, len(sentences), size):
            found += self._translate_window(sentences[first : first + size])
            progress(len(sentences[first : first + size]) / len(sentences))
        return found

    def learn(self, source: str, target: str) -> None:
        """From a person's translation. It takes the place of our own as context."""
        self._history = [(earlier, target if earlier == source else it) for earlier, it in self._history]
        self.knowledge.preview([source])
        self.knowledge.note(source, target, corrected=True)
        self.knowledge.remember(source, target)
        self._update([(Query(source), target)], "memory")

    def _translate_window(self, sources: Sequence[str]) -> list[list[Candidate]]:
        if self.settings.keep == "sentence":
            self.integrator.reset()
        self.knowledge.summarise()
        triggers = self._update_before(sources)
        cases = self._draft(sources, triggers)
        scores = [case.best.uncertainty for case in cases]
        for case in cases:
            self.threshold.add(case.best.uncertainty)
            self._note(case)
        lessons = self._lessons(cases, triggers)
        for cause in ("uncertain", "missed"):
            chosen = [index for index in lessons if (triggers[index] == "missed") == (cause == "missed")]
            self._update([lesson for index in chosen for lesson in lessons[index]], cause)
        self._redraft([cases[index] for index in lessons])
        if self.repairs:
            self.enforcer.enforce(cases)
        results = list(map(self.enforcer.flagged, cases))
        for index, (case, candidates) in enumerate(zip(cases, results, strict=True)):
            self.report.sentences.append(Moment(scores[index], self.threshold.value, triggers.get(index)))
            if not candidates[0].flags:
                self._history.append((case.query.source, case.best.text))
                self.knowledge.remember(case.query.source, case.best.text)
        return results

    def _update_before(self, sources: Sequence[str]) -> dict[int, str]:
        """What needs no draft to decide. Returns the triggers, by index."""
        triggers: dict[int, str] = {}
        always = [("always", self.knowledge.retrieve)] * (self.settings.trigger == "always")
        for cause, retrieve in [*always, ("memory", self.knowledge.from_memory)]:
            lessons = list(map(retrieve, sources))
            if self._update([lesson for own in lessons for lesson in own], cause):
                triggers |= {index: cause for index, own in enumerate(lessons) if own}
        return triggers

    def _draft(self, sources: Sequence[str], triggers: dict[int, str]) -> list[Case]:
        paused = False

        def pause(score: float) -> bool:
            nonlocal paused
            if paused or not self.threshold.is_passed(score):
                return False
            paused = True
            if updated := self._update(self.knowledge.retrieve(sources[0]), "uncertain"):
                triggers.setdefault(0, "uncertain")
            return updated

        context = tuple(self._history[self.student.context_start(len(self._history)) :])
        summary, cases = "\n".join(filter(None, self.knowledge.cache.summaries)), []
        for source in sources:
            matches = self.knowledge.matches(source)
            hints = () if self.settings.by == "weights" else hints_for(matches)
            cases.append(Case(Query(source, context, hints=hints, summary=summary), matches, []))
        watch = {"token": replace(self._watch, pause=pause), "sentence": self._watch}.get(self.settings.trigger)
        with self.integrator.observing() if self.knowledge.glossary.terms else nullcontext():
            drafts = self.student.answer([case.query for case in cases], watch)
        for case, found in zip(cases, drafts, strict=True):
            case.candidates = recalled(self.knowledge.memory, case.query.source) or found
        return cases

    def _note(self, case: Case) -> None:
        """Words settled earlier in the window hold for this sentence too."""
        if not case.best.flags:
            self.knowledge.note(case.query.source, case.best.text)
        case.matches = self.knowledge.matches(case.query.source)

    def _lessons(self, cases: list[Case], triggers: dict[int, str]) -> dict[int, list[Lesson]]:
        """A missed term is taught by its own sentence, once a repair has got the term into it."""
        if not self._learns:
            return {}
        missed = {index: lost for index, it in enumerate(cases) if (lost := self.enforcer.lost(it, it.best.text))}
        repaired = {index: replace(cases[index]) for index in missed}
        if self.settings.lessons == "sentence":
            self.enforcer.enforce(list(repaired.values()))
        lessons = {}
        for index, case in enumerate(cases):
            if index in missed:
                best = repaired[index].best
                is_sound = not best.flags and not self.enforcer.lost(case, best.text)
                example = (case.query.source, best.text) if is_sound else None
                lessons[index] = [
                    self.knowledge.lesson(it.term, own) for it in missed[index] for own in (example, None)
                ]
                triggers[index] = "missed"
                if self.repairs:
                    case.candidates = repaired[index].candidates
            elif self.settings.trigger == "sentence" and self.threshold.is_passed(case.best.uncertainty):
                lessons[index] = self.knowledge.retrieve(case.query.source)
                if lessons[index]:
                    triggers.setdefault(index, "uncertain")
        return {index: own for index, own in lessons.items() if own}

    def _redraft(self, cases: list[Case]) -> None:
        """A sentence that a repair has put right is done. Any other is translated again, with the new weights."""
        cases = [case for case in cases if not any(it.startswith(("term-", "memory")) for it in case.best.repairs)]
        for case, found in zip(cases, self.student.answer([case.query for case in cases]), strict=True):
            is_worse = len(self.enforcer.lost(case, found[0].text)) > len(self.enforcer.lost(case, case.best.text))
            if not found[0].flags and not is_worse:
                case.candidates = found

    @property
    def _learns(self) -> bool:
        return self.settings.by != "prompt" and self.settings.steps > 0

    def _update(self, lessons: Sequence[Lesson], cause: str) -> bool:
        """Only a missed term is known to be wrong, and worth several steps. Other causes get a gentler one."""
        if not (lessons and self._learns):
            return False
        started, settings = time.perf_counter(), self.settings
        strengths = {"missed": (settings.steps, settings.lr), "memory": (1, settings.memory_lr)}
        steps, lr = strengths.get(cause, (1, settings.reminder_lr))
        self.report.losses.append(self.integrator.learn(list(dict.fromkeys(lessons)), steps, lr, cause == "missed"))
        self.report.seconds += time.perf_counter() - started
        return True
