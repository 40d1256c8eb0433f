"""The Python API."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.adaptation.choice import Adapt, choose_adaptation
from dynfact.documents.markup import spell
from dynfact.errors import DynfactError
from dynfact.models.loading import default_model
from dynfact.models.tuned import Tuned
from dynfact.models.weights import read_weights
from dynfact.storage import atomic_file, write_json
from dynfact.terms.cache import read_cache
from dynfact.terms.glossary import Glossary
from dynfact.terms.memory import Memory, read_memory
from dynfact.terms.reading import read_glossary
from dynfact.translation.backends import BackendSettings, open_backend
from dynfact.translation.pipeline import Pipeline
from dynfact.translation.results import Segment, Translation
from dynfact.translation.terminology.enforcement import hints_for
from dynfact.translation.terminology.session import Session
from dynfact.translation.terminology.terminology import Terminology


class Translator:
    """Loads a model once, and translates documents with it. The arguments are those of `dynfact translate`."""

    def __init__(
        self,
        source_lang: str,
        target_lang: str,
        *,
        model: str | Path | None = None,
        context: int | None = None,
        adapt: Adapt = None,
        glossary: str | Path | None = None,
        memory: str | Path | None = None,
        cache: str | Path | None = None,
        term_repairs: bool = True,
        beam: int | None = None,
        beam_margin: float | None = None,
        batch_size: int | None = None,
        device: str = "auto",
        precision: str = "fp32",
        split: bool = True,
        protect: bool = True,
    ) -> None:
        pair = source_lang, target_lang
        terms = read_glossary(Path(glossary), pair) if glossary else Glossary([], *pair)
        remembered = read_memory(Path(memory), pair) if memory else None
        carried = read_cache(Path(cache), pair) if cache else None
        tuned = Tuned.named(model or default_model(pair))
        denoising, learning = choose_adaptation(adapt, learns_by_default=bool(memory or cache or tuned.start))
        if cache and not learning:
            raise DynfactError("--cache needs --adapt terms")
        if learning and learning.by != "both" and not tuned.is_chat_model:
            raise DynfactError(f"--terms-by is for chat models, and {tuned.base} has no prompt")
        # With context, terms would have to be learnt one sentence at a time.
        settings = BackendSettings(context, beam, beam_margin, batch_size, device, precision, follows_cues=not learning)
        backend, clerk = open_backend(tuned, pair, settings, denoising, lambda source: hints_for(terms.find(source)))
        integrator = None
        if learning:
            # Meta-initialised weights bring the settings that they were trained for, unless others are given.
            own = {
                name: it
                for name, it in tuned.learning.items()
                if getattr(learning, name) == getattr(TermLearning, name)
            }
            integrator = Integrator(
                backend, replace(learning, **own), read_weights(tuned.start) if tuned.start else None
            )
        terminology = Terminology(backend, clerk, terms, remembered, term_repairs, integrator, carried)
        self._pipeline = Pipeline(
            backend, *pair, split, protect, terminology if glossary or memory or learning else None
        )
        self._cache_file, self._denoises = cache and Path(cache), denoising is not None

    def translate(self, document: Sequence[str]) -> Translation:
        """Translate one document, given as its segments: lines, sentences or paragraphs."""
        return self.translate_documents([document])[0]

    def translate_documents(self, documents: Sequence[Sequence[str]]) -> list[Translation]:
        """The same as translating each alone, but faster."""
        translations = _translate(self._pipeline, documents)
        self._save_cache()
        return translations

    @contextmanager
    def document(self) -> Iterator["OpenDocument"]:
        """Translate segment by segment, and learn from corrections until the block ends."""
        terms = self._pipeline.terms
        if terms is None or terms.integrator is None or self._denoises:
            raise DynfactError('learning from corrections needs adapt="terms"')
        with terms.session() as session:
            document = OpenDocument(self._pipeline, session)
            try:
                yield document
            finally:
                document._is_open = False
        self._save_cache()

    def _save_cache(self) -> None:
        if self._cache_file and self._pipeline.terms and self._pipeline.terms.carried:
            with atomic_file(self._cache_file) as path:
                write_json(path, self._pipeline.terms.carried.to_dict())


class OpenDocument:
    def __init__(self, pipeline: Pipeline, session: Session) -> None:
        self._pipeline, self._session, self._is_open = pipeline, session, True
        self._corrections = Memory([], pipeline.source_lang)

    def translate(self, segment: str) -> Segment:
        """The document's next segment. One that has been corrected before gets that correction."""
        self._check_open()
        if corrected := self._corrections.translation(segment):
            return Segment(segment, corrected, repairs=("memory",))
        return _translate(self._pipeline, [[segment]], self._session)[0].segments[0]

    def learn(self, source: str, translation: str) -> None:
        """Take a post-edited segment."""
        self._check_open()
        if source.strip() and translation.strip():
            self._session.learn(source.strip(), translation.strip())
            self._corrections.add(source, translation)

    def _check_open(self) -> None:
        if not self._is_open:
            raise DynfactError("this document is finished: open another with Translator.document()")


def _translate(
    pipeline: Pipeline, documents: Sequence[Sequence[str]], session: Session | None = None
) -> list[Translation]:
    if any(isinstance(document, str) for document in documents):
        raise DynfactError("a document is a list of segments, not one string")
    names = [str(number + 1) for number in range(len(documents))]
    results = pipeline.translate(
        [[[segment] for segment in document] for document in documents], names, session=session
    )
    return [
        Translation(
            [
                Segment(s, spell(c.parts), c.flags, c.repairs, c.missed_terms)
                for s, c in zip(sources, checked, strict=True)
            ],
            *adapted,
        )
        for sources, (checked, adapted) in zip(documents, results, strict=True)
    ]
