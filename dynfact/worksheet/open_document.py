"""A document that is translated segment by segment, while a person corrects it."""

from collections.abc import Sequence

from dynfact.backends.protocol import Settled
from dynfact.errors import DynfactError
from dynfact.memory.files import as_entries
from dynfact.translation.corrections import Correction, Corrections
from dynfact.translation.document_state import DocumentState
from dynfact.translation.documents import as_context, translate_next
from dynfact.translation.results import Segment


class OpenDocument:
    """It belongs to one thread at a time."""

    def __init__(self, state: DocumentState) -> None:
        self._state, self._is_open = state, True
        self._corrections = Corrections(state.resources)
        self._drafts: dict[str, str] = {}
        self._earlier: list[tuple[str, Sequence[Settled]]] = []
        """Each segment so far, and what later ones read of it."""

    def translate(self, segment: str) -> Segment:
        """The document's next segment. One that has been corrected before gets that correction."""
        self._check_open()
        ((_, (restored,)),) = translate_next([(self._state, [[segment]])])
        self._drafts[segment.strip()] = restored.segment.text.strip()
        self._earlier.append((segment.strip(), restored.as_context))
        return restored.segment

    def learn(self, source: str, translation: str) -> None:
        """Take a post-edited segment. It also takes the place of our own translation as context."""
        self._check_open()
        state, source, translation = self._state, source.strip(), translation.strip()
        for entry in as_entries([(source, translation)]):  # none if a side is empty
            self._corrections.note(source, Correction(entry, source, self._drafts.get(source, ""), translation))
            state.learn_from(self._corrections)
            corrected = as_context(source, translation, state.resources.pair)
            self._earlier = [(own, corrected if own == source else context) for own, context in self._earlier]
            state.history = [sentence for _, context in self._earlier for sentence in context]
            if state.recollection:
                state.recollection.note_correction(source)
            if state.learner:
                state.learner.learn_correction(source, translation)

    def close(self) -> None:
        self._is_open = False

    def _check_open(self) -> None:
        if not self._is_open:
            raise DynfactError("this document is finished: open another with Translator.document()")
