"""AdaDPI's part in each step of the loop (algorithm 1): see what triggers, retrieve, update, and draft again."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain

from dynfact.adaptation.adadpi.integrator import Integrator, Threshold
from dynfact.adaptation.adadpi.knowledge import CacheBuilder, Knowledge, cache_builder_for
from dynfact.adaptation.adadpi.settings import LearningReport, Moment
from dynfact.backends.protocol import Backend, Candidates, Lesson, Passage, Query
from dynfact.decoding.monitor import Watch
from dynfact.decoding.settings import Progress
from dynfact.languages.codes import LanguagePair
from dynfact.models.copies import ChangedWeights
from dynfact.terms.cache import DiscourseCache, Pair
from dynfact.terms.extraction import TermCandidate
from dynfact.terms.occurrences import missing
from dynfact.translation.repairs.terms import TermRepairer
from dynfact.translation.resources import Resources
from dynfact.translation.sentence import Sentence

_CLOSE_PERCENT = 60


class TermLearner:
    """One document's LoRA weights and discourse cache."""

    def __init__(self, resources: Resources, cache: DiscourseCache | None) -> None:
        assert resources.learning is not None
        self.resources, self.settings = resources, resources.learning[0]
        self.integrator = Integrator(resources.backend, *resources.learning)
        self.backend = self.integrator.backend
        builder = cache_builder_for(self.backend, resources.pair)
        self.knowledge = Knowledge(resources.glossary, cache or DiscourseCache(resources.pair), builder, self.settings)
        self.report = LearningReport()
        self._threshold = Threshold(self.settings)
        self._repairer = TermRepairer(self.backend, resources.glossary)
        self._changes: ChangedWeights | None = None
        # Of the sentences in the window.
        self._triggers: dict[Sentence, str] = {}
        self._uncertainties: dict[Sentence, float] = {}
        self._first: Sentence | None = None
        self._has_paused = False

    def preview(self, sources: Sequence[str], changes: ChangedWeights | None) -> None:
        """`changes` is what denoising made of the document, under which the lessons are learnt."""
        self.knowledge.preview(sources)
        self._changes = changes

    def recall(self, sentences: Sequence[Sentence]) -> None:
        self.knowledge.summarise()
        summary = "\n".join(filter(None, self.knowledge.cache.summaries))
        for sentence in sentences:
            sentence.give_terms(self.knowledge.find_terms(sentence.source))
            hints = () if self.settings.by == "weights" else sentence.query.hints
            sentence.query = replace(sentence.query, hints=hints, summary=summary)

    def learn_before_drafting(self, sentences: Sequence[Sentence]) -> None:
        """The updates that need no draft to decide."""
        if self.settings.keep == "sentence":
            self.integrator.reset()
        self._triggers, self._uncertainties, self._first, self._has_paused = {}, {}, sentences[0], False
        waiting = [sentence for sentence in sentences if not sentence.is_from_memory]
        if self.settings.trigger == "always":
            self._update_for({sentence: self.knowledge.retrieve(sentence.source) for sentence in waiting}, "always")
        self._update_for({sentence: self._close_matches(sentence) for sentence in waiting}, "memory")

    def _close_matches(self, sentence: Sentence) -> list[Pair]:
        """One that contradicts the glossary is not learnt from. Nor is any, if the memory guides the search."""
        glossary = self.resources.glossary
        if self.resources.memory is None or self.resources.retriever:
            return []
        return [
            (match.source, match.target)
            for match in self.resources.memory.matches(sentence.text, 2, _CLOSE_PERCENT)
            if not missing(glossary.find(match.source), match.target, glossary.target_lang)
        ]

    def draft(self, passages: Sequence[Passage], progress: Progress) -> Sequence[Candidates]:
        """As the back end does, with the monitor on."""
        settings, watch = self.settings, None
        if settings.trigger in ("sentence", "token"):
            heads = tuple(int(head) for head in settings.heads.split(",") if head)
            pause = self._pause if settings.trigger == "token" else None
            watch = Watch(None if settings.layer < 0 else settings.layer, heads, pause, settings.entropy == "scaled")
        with self.integrator.observing() if self.resources.glossary.terms else nullcontext():
            return self.backend.draft(passages, watch, progress)

    def _pause(self, uncertainty: float) -> bool:
        """Update before the first uncertain token of a sentence (appendix A.1.1)."""
        if self._has_paused or self._first is None or not self._threshold.is_passed(uncertainty):
            return False
        self._has_paused = True
        return self._update_for({self._first: self.knowledge.retrieve(self._first.source)}, "uncertain")

    def learn_from_drafts(self, sentences: Sequence[Sentence]) -> None:
        for sentence in sentences:
            self._uncertainties[sentence] = sentence.best.uncertainty
            self._threshold.add(sentence.best.uncertainty)
            if not sentence.faults(sentence.best):
                self.knowledge.note_draft(sentence.source, sentence.best.text)
            sentence.terms = self.knowledge.find_terms(sentence.source)  # with the words that were settled just now
        if not self._learns:
            return
        checked = sentences if self.settings.missed == "repair" else []
        missing_terms = [sentence for sentence in checked if self._repairer.missed(sentence, sentence.best)]
        missed = self._lessons_for_missed_terms(missing_terms)
        uncertain = {
            sentence: self.knowledge.retrieve(sentence.source)
            for sentence in sentences
            if sentence not in missed
            and self.settings.trigger == "sentence"
            and self._threshold.is_passed(self._uncertainties[sentence])
        }
        self._update_for(uncertain, "uncertain")
        self._update_for(missed, "missed")
        self._draft_again([sentence for sentence in sentences if missed.get(sentence) or uncertain.get(sentence)])

    def _lessons_for_missed_terms(self, sentences: Sequence[Sentence]) -> dict[Sentence, list[Pair]]:
        """A term is taught as a bare pair, and by its own sentence once a repair has got the term into it."""
        copies = [replace(sentence) for sentence in sentences]
        if self.settings.lessons == "sentence":
            self._repairer.repair(copies)
        lessons = {}
        for sentence, repaired in zip(sentences, copies, strict=True):
            is_sound = not repaired.faults(repaired.best) and not self._repairer.missed(repaired, repaired.best)
            examples = [(sentence.source, repaired.best.text) if is_sound else None, None]
            missed = self._repairer.missed(sentence, sentence.best)
            lessons[sentence] = [self.knowledge.lesson(match.term, example) for match in missed for example in examples]
            if self.resources.checks.term_repairs:
                sentence.candidates = repaired.candidates
        return lessons

    def _draft_again(self, sentences: Sequence[Sentence]) -> None:
        """With the new weights, unless a repair has put the sentence right."""
        sentences = [
            sentence for sentence in sentences if not any(name.startswith("term-") for name in sentence.best.repairs)
        ]
        drafts = self.backend.draft([sentence.in_context() for sentence in sentences])
        for sentence, candidates in zip(sentences, drafts, strict=True):
            misses_now, misses_before = (
                self._repairer.missed(sentence, best) for best in (candidates[0], sentence.best)
            )
            if not candidates[0].flags and (len(misses_now) <= len(misses_before) or self.settings.missed == "leave"):
                sentence.candidates = candidates

    def commit(self, sentences: Sequence[Sentence]) -> None:
        for sentence in sentences:
            uncertainty = self._uncertainties.get(sentence, 0.0)
            self.report.sentences.append(Moment(uncertainty, self._threshold.value, self._triggers.get(sentence)))
            source, translation = sentence.so_far()
            if translation is None:
                continue
            if sentence.is_from_memory:
                self.knowledge.note_draft(source, translation)
            self.knowledge.remember(source, translation)

    def learn_correction(self, source: str, translation: str) -> None:
        self.knowledge.preview([source])
        self.knowledge.note_correction(source, translation)
        self.knowledge.remember(source, translation)
        self._update([(source, translation)], "memory")

    def final_cache(self) -> DiscourseCache:
        """For the next chapter to go on from."""
        self.knowledge.summarise(at_end=True)
        return self.knowledge.cache

    @property
    def _learns(self) -> bool:
        return self.settings.by != "prompt" and self.settings.update.steps > 0

    def _update_for(self, lessons: dict[Sentence, list[Pair]], trigger: str) -> bool:
        """One update on all the sentences' lessons. A sentence is reported with its weightiest trigger."""
        if not self._update(list(chain(*lessons.values())), trigger):
            return False
        for sentence in lessons:
            if lessons[sentence] and (trigger != "uncertain" or sentence not in self._triggers):
                self._triggers[sentence] = trigger
        return True

    def _update(self, pairs: Sequence[Pair], trigger: str) -> bool:
        """Only a missed term is known to be wrong, and worth several steps. Other triggers get a gentler one."""
        if not (pairs and self._learns):
            return False
        started, settings = time.perf_counter(), self.settings
        strengths = {"missed": (settings.update.steps, settings.update.lr), "memory": (1, settings.memory_lr)}
        steps, lr = strengths.get(trigger, (1, settings.reminder_lr))
        lessons = [Lesson(Query(source, changes=self._changes), target) for source, target in dict.fromkeys(pairs)]
        self.report.losses.append(self.integrator.learn(lessons, steps, lr, focused=trigger == "missed"))
        self.report.seconds += time.perf_counter() - started
        return True


# Proposing translations for extracted terms.


def propose(terms: Sequence[TermCandidate], backend: Backend, pair: LanguagePair) -> list[str]:
    """What the model most often makes of each, on its own and in its example sentences. Of equals, the shortest."""
    uses = [[(term.text, 0, len(term.text)), *term.examples] for term in terms]
    sources = sorted({source for examples in uses for source, _, _ in examples})
    drafts = backend.draft([[Query(source.replace("\ufffc", " "))] for source in sources])
    best = {source: candidates[0] for source, candidates in zip(sources, drafts, strict=True)}
    builder, proposals = CacheBuilder(backend, pair), []
    for examples in uses:
        votes = Counter(
            translation
            for source, start, end in examples
            if not best[source].flags
            for _, translation in builder.word_pairs(source, best[source].text, [(start, end)])
        )
        proposals.append(min(votes, key=lambda translation: (-votes[translation], len(translation)), default=""))
    return proposals
