"""All that belongs to one document while it is translated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dynfact.adaptation.denoising.settings import AdaptationReport
from dynfact.adaptation.retrieval.retriever import Recollection
from dynfact.backends.protocol import Candidates, Passage, Query, Settled
from dynfact.decoding.settings import Progress
from dynfact.formats.document import Place
from dynfact.memory.translation_memory import Memory
from dynfact.models.copies import ChangedWeights
from dynfact.terms.cache import DiscourseCache
from dynfact.text.house_style import HouseStyle
from dynfact.text.markup import CodedText, Parts, plain_text, spell
from dynfact.text.spans import protect, with_meaningless
from dynfact.text.stand_ins import AS_A_NAME, IN_BRACKETS, Masked, has_owner
from dynfact.text.typography import in_plain_form, without_soft_hyphens
from dynfact.translation.address import Address
from dynfact.translation.checkpoints import Checkpoints
from dynfact.translation.corrections import Corrections
from dynfact.translation.resources import Resources
from dynfact.translation.sentence import Sentence
from dynfact.translation.term_learner import TermLearner


@dataclass(frozen=True)
class FromFile:
    """What comes with a document of a job's file, besides its segments."""

    is_catalogue: bool = False
    memory: Memory | None = None
    """The approved pairs that the file holds. They come before the user's memory."""
    checkpoints: Checkpoints | None = None
    places: Sequence[Place | None] = ()
    """One for each segment, or none at all."""
    share: float | None = None
    """Of a tuned model's change, if the segments are only a part of the document that it was judged from."""


class DocumentState:
    """`cache` is the discourse cache of an earlier chapter, to go on from."""

    def __init__(
        self,
        resources: Resources,
        name: str = "1",
        cache: DiscourseCache | None = None,
        from_file: FromFile | None = None,
    ) -> None:
        self.from_file, self.name, self.shared = from_file or FromFile(), name, resources
        """`shared` is the same object for all documents that can go through the loop together."""
        if (own := self.from_file.memory) is not None:
            resources = replace(resources, memory=own if resources.memory is None else own.before(resources.memory))
        self.resources = resources
        self.history: list[Settled] = []
        """The sentences that have been committed. Of a catalogue, only those of the latest segment."""
        self._fresh_starts: set[Sentence] = set()
        self.has_memory = resources.memory is not None
        """Or a correction, which is a memory too."""
        self.corrected: Memory | None = None
        self.memory = Memory(resources.pair) if resources.memory is None else resources.memory
        """The corrections, and then the user's memory."""
        self.is_typeset = False
        """True once its source has shown a typographic quotation mark or apostrophe."""
        self.address = Address(self.shared, self.from_file.memory)
        self.has_numbering = False
        """True once it has shown a heading such as "Version", under which `1.2` is no quantity."""
        self.changes: ChangedWeights | None = None
        self.denoising_report: AdaptationReport | None = None
        self.learner = TermLearner(resources, cache) if resources.learning else None
        self.backend = self.learner.backend if self.learner else resources.backend.for_document()
        self.checkpoints = None if self.learner else self.from_file.checkpoints
        """What a learner has learnt is not saved, so its document cannot go on from the middle."""
        self.share, self._cache = 1.0, cache
        """Of a tuned model's change."""
        self._known: np.ndarray | None = None

    def take_share(self, segments: Sequence[Parts]) -> None:
        """As much of a tuned model's change as suits its source so far. A learner keeps the model that it began on."""
        subject, with_share = self.resources.subject, self.resources.with_share
        if not (subject and with_share) or (self.learner and self._known is not None):
            return
        known = subject.count(list(map(plain_text, segments)), self.resources.pair[0])
        self._known = known if self._known is None else self._known + known
        share = subject.share(self._known) if self.from_file.share is None else self.from_file.share
        if share == self.share:
            return
        self.share, self.resources = share, self.resources.over_model_of(with_share(share))
        self.learner = TermLearner(self.resources, self._cache) if self.learner else None
        self.backend = self.learner.backend if self.learner else self.resources.backend.for_document()
        if self.recollection and self.resources.retriever:
            self.recollection.retriever = self.resources.retriever

    @property
    def is_guided(self) -> bool:
        """Whether the model is adapted to a memory."""
        return self.has_memory and self.resources.retriever is not None

    def house_style(self) -> HouseStyle:
        """That of its file's approved pairs, or else of a trusted memory, or else of a tuning that it takes from."""
        own, given, subject = self.from_file.memory, self.shared.memory, self.resources.subject
        styles = [own.house_style()] if own is not None else []
        if self.is_guided and given is not None and any(style := given.house_style()):
            styles += [] if self.address.distrusts_memory() else [style]
        return HouseStyle.first_of([*styles, subject.style] if subject and self.share else styles)

    @cached_property
    def recollection(self) -> Recollection | None:
        return Recollection(self.resources.retriever, self.memory, self.as_read) if self.resources.retriever else None

    def draft(self, passages: Sequence[Passage], progress: Progress) -> Sequence[Candidates]:
        if self.learner:
            return self.learner.draft(passages, progress)
        return self.backend.draft(passages, progress=progress)

    def new_sentence(self, text: CodedText, second_try: bool = False) -> Sentence:
        """At first a name stands in for itself, and anything else as `[1]`. On a second try all look like names."""
        if second_try:
            masked = Masked(text, AS_A_NAME)
        else:
            style = IN_BRACKETS if self._can_read("[1]") and not has_owner(text) else AS_A_NAME
            masked = Masked(text, style, self._can_read)
        pair = self.resources.pair if self.resources.checks.protect else None
        return Sentence(masked, Query(masked.text, changes=self.changes), checked_pair=pair)

    def _can_read(self, text: str) -> bool:
        return not self.backend.unreadable(text)

    def as_read(self, pair: tuple[str, str]) -> tuple[str, str]:
        """A pair of the memory, with the stand-ins that its source would get in this document."""
        if not self.resources.checks.protect:
            return pair
        unreadable = self.backend.unreadable
        source, target = (spell(in_plain_form(without_soft_hyphens([text]), unreadable)) for text in pair)
        masked = self.new_sentence(CodedText.of(protect([source], with_meaningless(unreadable))[0])).masked
        return masked.text, masked.mask_copies(target)

    def note_segments(self, segments: Iterable[Sequence[Sentence]]) -> None:
        """In a catalogue, each segment begins with nothing before it."""
        if self.from_file.is_catalogue:
            self._fresh_starts.update(sentences[0] for sentences in segments if sentences)

    def related_runs(self, sentences: Sequence[Sentence]) -> list[list[Sentence]]:
        """Consecutive sentences, cut wherever those before are no context for those after."""
        runs: list[list[Sentence]] = []
        for sentence in sentences:
            if not runs or sentence in self._fresh_starts:
                runs.append([])
            runs[-1].append(sentence)
        return runs

    def unrelated_runs(self, sentences: Sequence[Sentence], longest: int) -> list[Sequence[Sentence]]:
        """Consecutive sentences, cut before each that reads the one before it."""
        reads_context = self.backend.context_start(1) == 0
        runs: list[list[Sentence]] = []
        for sentence in sentences:
            if not runs or len(runs[-1]) == longest or (reads_context and sentence not in self._fresh_starts):
                runs.append([])
            runs[-1].append(sentence)
        return list(runs)

    def give_context(self, sentences: Sequence[Sentence]) -> None:
        """To the sentences that come next: the history, and what is known so far of each other."""
        for run in self.related_runs(sentences):
            history = [] if run[0] in self._fresh_starts else self.history
            first = self.backend.context_start(len(history))
            earlier = history[first:]
            for sentence in run:
                start = self.backend.context_start(first + len(earlier))
                sentence.context = tuple(earlier[start - first :])
                earlier.append(sentence.so_far())

    def extend_history(self, sentences: Sequence[Sentence]) -> None:
        for sentence in sentences:
            if sentence in self._fresh_starts:
                self.history = []
            self.history.append(sentence.so_far())

    def learn_from(self, corrections: Corrections, number: int = 0) -> None:
        """`number` is this document's among those that they are of."""
        glossary = corrections.resources().glossary
        if not self.learner:  # which holds the terms that it began with
            self.resources = replace(self.resources, glossary=glossary)
        self.address, self.corrected = corrections.address(number, self.address), corrections.memory()
        if self.corrected is not None:
            given, self.has_memory = self.resources.memory, True
            self.memory = self.corrected if given is None else self.corrected.before(given)
            if self.recollection:
                voters, others = corrections.voters(), Memory(self.resources.pair) if given is None else given
                self.recollection.memory = others if voters is None else voters.before(others)
                if voters is not None:
                    self.recollection.note_correction("")
