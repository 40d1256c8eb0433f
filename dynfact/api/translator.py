"""The translator: a model, the user's resources and settings, put together once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from dynfact.adaptation.methods import Adapt, as_methods, choose_methods, default_kinds
from dynfact.backends.model import Model
from dynfact.decoding.settings import Search
from dynfact.errors import DynfactError
from dynfact.formats.document import ReadOptions
from dynfact.formats.fragments import Markup, parse_fragment
from dynfact.formats.reading import check_format, parse_bytes
from dynfact.jobs.job import Job
from dynfact.jobs.report import Report
from dynfact.jobs.running import run_job
from dynfact.jobs.setup import Setup, describe
from dynfact.languages.address import Formality, check_formality
from dynfact.languages.codes import LanguagePair
from dynfact.memory.files import as_entries
from dynfact.memory.previous import Previous
from dynfact.memory.translation_memory import Memory, MemorySource, open_memory
from dynfact.memory.upkeep import add_to_store
from dynfact.models.loading import default_model, suggesting_another
from dynfact.models.tuned import Tuned
from dynfact.terms.glossary_files import GlossarySource, open_glossary
from dynfact.translation.document_state import DocumentState
from dynfact.translation.documents import CarriedCache, translate_documents
from dynfact.translation.resources import Resources, assemble, check_combination, extended, shared_model
from dynfact.translation.results import Translation
from dynfact.translation.settings import Checks
from dynfact.worksheet.open_document import OpenDocument
from dynfact.worksheet.worksheet import Worksheet

Memories = MemorySource | Sequence[MemorySource]
"""A path, pairs of texts, or a list of several of those."""


def as_sources(memory: Memories | None) -> list[Any]:
    """Each is a path or a list of pairs."""
    if memory is None or memory == "":
        return []
    if isinstance(memory, str | PathLike):
        return [memory]
    items: list[Any] = list(memory.items() if isinstance(memory, Mapping) else memory)
    if all(isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str) for item in items):
        return [items]
    return [source for item in items for source in as_sources(item)]


def open_memories(sources: list[Any], previous: Sequence[str | Path] | None, pair: LanguagePair) -> Memory | None:
    """A previous version of the file comes first, so that its approved text wins."""
    if previous:
        if isinstance(previous, str) or len(previous) not in (2, 3):
            raise DynfactError("previous must be two files: the old source and its translation")
        old_source, old_translation, *format = previous
        return open_memory(sources, pair, Previous(Path(old_source), Path(old_translation), pair, *map(str, format)))
    return open_memory(sources, pair) if sources else None


def describe_memories(sources: list[Any]) -> str | list[str] | None:
    names = [describe(source, source) or "empty" for source in sources]
    return names[0] if len(names) == 1 else names or None


class Translator:
    """The arguments are those of `dynfact translate`. Any number of threads may use one translator.

    The fields of `search` and `checks` can also be given one by one, and then take precedence.
    """

    def __init__(
        self,
        source_lang: str,
        target_lang: str,
        *,
        model: Model | str | Path | None = None,
        adapt: Adapt = None,
        glossary: GlossarySource | None = None,
        memory: Memories | None = None,
        store: str | Path | None = None,
        previous: Sequence[str | Path] | None = None,
        cache: str | Path | None = None,
        formality: Formality | None = None,
        search: Search | None = None,
        checks: Checks | None = None,
        device: str | None = None,
        precision: str | None = None,
        context: int | None = None,
        beam: int | None = None,
        beam_margin: float | None = None,
        batch_size: int | None = None,
        split: bool | None = None,
        protect: bool | None = None,
        term_repairs: bool | None = None,
    ) -> None:
        pair = source_lang, target_lang
        chosen = _given(context=context, beam=beam, beam_margin=beam_margin, batch_size=batch_size)
        search = replace(search or Search(), **chosen)
        checks = replace(checks or Checks(), **_given(split=split, protect=protect, term_repairs=term_repairs))
        check_formality(formality, target_lang)
        terms = open_glossary(glossary, pair)
        self._store = Path(store) if store else None
        if self._store:
            add_to_store(self._store, pair, [])
        memories = [*as_sources(self._store), *as_sources(memory)]
        remembered = open_memories(memories, previous, pair)
        self._cache = CarriedCache(Path(cache), pair) if cache else None

        tuned = model.tuned if isinstance(model, Model) else Tuned.named(model or default_model(pair))
        methods = choose_methods(adapt, default_kinds(bool(cache), bool(tuned.start)))
        with suggesting_another(model, pair):
            check_combination(tuned, methods, search, has_cache=bool(cache))
        model = shared_model(model, pair, _given(device=device, precision=precision))
        if methods.denoising or (methods.retrieval and methods.retrieval.by != "neighbours"):
            model = model.for_small_steps()
        self._resources = replace(assemble(model, methods, search, checks, terms, remembered), formality=formality)
        self._setup = Setup(
            source_lang=source_lang,
            target_lang=target_lang,
            model=model.name,
            glossary=describe(glossary, terms.terms.values()),
            memory=describe_memories(memories),
            previous=list(map(str, previous)) if previous else None,
            cache=str(cache) if cache else None,
            formality=formality,
            device=model.device,
            precision=model.precision,
            adapt=None if adapt is None else as_methods(adapt),
            search=search,
            checks=checks,
        )

    @property
    def resources(self) -> Resources:
        """What all of its documents share. The class is not public, and may change."""
        return self._resources

    def using(
        self,
        *,
        glossary: GlossarySource | None = None,
        memory: Memories | None = None,
        formality: Formality | None = None,
        split: bool | None = None,
    ) -> "Translator":
        """Another translator, which shares all that this one has loaded. Its glossary and memory win over these."""
        own, pair, memories = self._resources, self._resources.pair, as_sources(memory)
        check_formality(formality, pair[1])
        other = copy(self)
        other._resources = replace(
            own, checks=replace(own.checks, **_given(split=split)), **_given(formality=formality)
        )
        other._setup = replace(self._setup, checks=other._resources.checks, **_given(formality=formality))
        if glossary:
            terms = extended(own.glossary, open_glossary(glossary, pair))
            other._resources = replace(other._resources, glossary=terms)
            other._setup = replace(other._setup, glossary=describe(terms, terms.terms.values()))
        if (added := open_memories(memories, None, pair)) is not None:
            other._resources = replace(
                other._resources, memory=added if own.memory is None else added.before(own.memory)
            )
            other._setup = replace(other._setup, memory=describe_memories([*memories, *as_sources(self._setup.memory)]))
        return other

    def translate(self, document: Sequence[str]) -> Translation:
        """Translate one document, given as its segments: lines, sentences or paragraphs."""
        return self.translate_documents([document])[0]

    def translate_documents(self, documents: Sequence[Sequence[str]]) -> list[Translation]:
        """The same as translating each alone, but faster."""
        if any(isinstance(document, str) for document in documents):
            raise DynfactError("a document is a list of segments, not one string")
        segments = [[[segment] for segment in document] for document in documents]
        names = [str(number + 1) for number in range(len(documents))]
        translated = translate_documents(self._resources, segments, names, self._cache)
        if self._cache:
            self._cache.save()
        return [document.translation for document in translated]

    def translate_file(self, source: str | Path, output: str | Path | None = None, **options: Any) -> Report:
        """Translate a file to a file, or a folder to a folder. `options` are those of `Job`."""
        return self.run(Job([source], *self._resources.pair, output=output, **options))

    def run(self, job: Job) -> Report:
        """Translate a job's files and write the results. Without an output, the translation is the report's `text`."""
        if job.pair != self._resources.pair:
            raise DynfactError(
                f"the job is for {'-'.join(job.pair)}, and the translator for {'-'.join(self._resources.pair)}"
            )
        return run_job(job, self._resources, self._setup, self._cache)

    def open_file(self, content: bytes, name: str, format: str | None = None) -> Worksheet:
        """No file is touched. The name tells the format, and stands in messages."""
        check_format(format)
        reading = ReadOptions(Path(name), *self._resources.pair, to_translate=True, opens_drafts=True)
        return Worksheet(self._resources, parse_bytes(content, reading, format))

    def open_text(self, text: str, markup: Markup | None = None, context: str = "") -> Worksheet:
        """`context` is source text that comes before it."""
        reading = ReadOptions(Path("the text"), *self._resources.pair)
        return Worksheet(self._resources, parse_fragment(text, reading, markup or Markup()), context)

    def remember(self, corrections: Mapping[str, str] | Iterable[tuple[str, str]] | Worksheet) -> int:
        """Write pairs of texts, or a worksheet's confirmed rows, to the store. Returns how many there were."""
        if self._store is None:
            raise DynfactError("this translator has nowhere to keep corrections: give it a store")
        entries = corrections.entries() if isinstance(corrections, Worksheet) else list(as_entries(corrections))
        add_to_store(self._store, self._resources.pair, entries)
        return len(entries)

    @contextmanager
    def document(self) -> Iterator[OpenDocument]:
        """Translate segment by segment, and learn from corrections until the block ends. Several can be open."""
        if self._resources.denoiser:
            raise DynfactError(
                "denoising needs the whole document at once: use translate(), or another kind of adaptation"
            )
        state = DocumentState(self._resources, cache=self._cache.open() if self._cache else None)
        document = OpenDocument(state)
        try:
            yield document
        finally:
            document.close()
        if self._cache:
            self._cache.carry_on(state)
            self._cache.save()


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
