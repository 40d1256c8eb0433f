"""A document that is translated segment by segment, while a person corrects it."""

from dynfact.errors import DynfactError
from dynfact.translation.document_state import DocumentState
from dynfact.translation.loop import translate_segments
from dynfact.translation.results import Segment


class OpenDocument:
    """It belongs to one thread at a time."""

    def __init__(self, state: DocumentState) -> None:
        self._state, self._is_open = state, True

    def translate(self, segment: str) -> Segment:
        """The document's next segment. One that has been corrected before gets that correction."""
        self._check_open()
        ((restored,),) = translate_segments({self._state: [[segment]]})
        return restored.segment

    def learn(self, source: str, translation: str) -> None:
        """Take a post-edited segment."""
        self._check_open()
        if source.strip() and translation.strip():
            self._state.correct(source.strip(), translation.strip())

    def close(self) -> None:
        self._is_open = False

    def _check_open(self) -> None:
        if not self._is_open:
            raise DynfactError("this document is finished: open another with Translator.document()")
