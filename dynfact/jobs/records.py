"""Translating files into records: in groups of documents, with a progress bar and a journal."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any

from tqdm import tqdm

from dynfact.documents.document import Document, Outcome, ParsedFile, Slot
from dynfact.documents.markup import Parts, plain_text
from dynfact.errors import DynfactError
from dynfact.jobs.journal import Journal
from dynfact.memory.translation_memory import Memory, open_memory
from dynfact.models.batch import pack
from dynfact.translation.chapters import CarriedCache, TranslatedDocument, translate_documents
from dynfact.translation.document_state import FromFile
from dynfact.translation.resources import Resources
from dynfact.translation.results import Segment

Record = dict[str, Any]
"""A translated document, as JSON: what the report says of it, and under `written` what the file gets."""

_GROUP_CHARACTERS = 20_000  # enough to fill batches, and little to lose at an interruption
_CHARACTERS_A_ROW = 400  # of a batch, where batches are larger


def translate_files(
    resources: Resources, files: Sequence[ParsedFile], journal: Journal | None = None, cache: CarriedCache | None = None
) -> Iterator[tuple[ParsedFile, str, list[Record]]]:
    """Each file as soon as it is finished, with its translated text and its documents' records."""
    records = _records(resources, files, journal, cache)
    for file in files:
        own = [next(records) for _ in file.documents]
        written = {
            slot: text
            for document, record in zip(file.documents, own, strict=True)
            for slot, text in zip(document.slots, record.pop("written"), strict=True)
        }
        for record in own:
            record.pop("cache", None)
        yield file, file.render(written), own


def _records(
    resources: Resources, files: Sequence[ParsedFile], journal: Journal | None, cache: CarriedCache | None
) -> Iterator[Record]:
    """The groups are cut from the front, so a resumed run computes exactly what an unbroken one does."""
    documents = [document for file in files for document in file.documents]
    file_numbers = [number for number, file in enumerate(files) for _ in file.documents]

    @lru_cache(maxsize=1)
    def memory_of(number: int) -> Memory | None:
        return _own_memory(files[number], resources)

    sizes = [sum(len(slot.text) for slot in document.slots if not slot.finished) for document in documents]
    finished = list(chain(*journal.groups)) if journal else []
    if finished and cache:
        cache.stored = finished[-1]["cache"]
    yield from finished
    done, room = len(finished), max(_GROUP_CHARACTERS, _CHARACTERS_A_ROW * resources.backend.batch_sentences)
    groups = [slice(done + run.start, done + run.stop) for run in pack(sizes[done:], room, resources.documents_at_once)]
    with _progress_bar(sum(sizes), sum(sizes[:done])) as bar:
        for group in groups:
            segments = [
                [[] if slot.finished else slot.parts for slot in document.slots] for document in documents[group]
            ]
            names = [document.name for document in documents[group]]
            from_files = [
                FromFile(document.is_catalogue, memory_of(number))
                for document, number in zip(documents[group], file_numbers[group], strict=True)
            ]
            progress = partial(_advance, bar, sum(sizes[group]))
            translated = translate_documents(resources, segments, names, cache, progress, from_files)
            records = list(map(_record, documents[group], translated))
            if cache:
                records[-1]["cache"] = cache.stored
            if journal:
                journal.add(records)
            if group is groups[-1]:
                bar.close()
            yield from records


def _own_memory(file: ParsedFile, resources: Resources) -> Memory | None:
    is_wanted = any(not slot.finished for document in file.documents for slot in document.slots)
    if not (file.translated and is_wanted):
        return None
    try:
        return open_memory([file.translated], resources.pair)
    except DynfactError as error:
        raise DynfactError(f"{file.path}: its translations cannot serve as a memory: {error}") from error


def _progress_bar(total: int, done: int) -> tqdm:
    return tqdm(
        total=total,
        initial=done,
        bar_format="{percentage:3.0f}%|{bar}| {elapsed} so far, about {remaining} left",
        delay=3,
        mininterval=0.5 if sys.stderr.isatty() else 10,
        smoothing=0,
        leave=False,
    )


def _advance(bar: tqdm, size: int, share: float) -> None:
    bar.update(min(share * size, bar.total - bar.n))


def _record(document: Document, translated: TranslatedDocument) -> Record:
    translation = translated.translation
    segments = list(map(_checked, document.slots, translation.segments, translated.parts))
    return {
        "id": document.name,
        "adaptation": translation.adaptation and asdict(translation.adaptation),
        "learning": translation.learning and asdict(translation.learning),
        "segments": list(map(_entry, document.slots, segments, translated.parts)),
        "written": list(map(_written, document.slots, segments, translated.parts)),
    }


def _checked(slot: Slot, segment: Segment, parts: Parts) -> Segment:
    if slot.check is None or slot.finished:
        return segment
    return replace(segment, flags=tuple(dict.fromkeys([*segment.flags, *slot.check(parts)])))


def _written(slot: Slot, segment: Segment, parts: Parts) -> str:
    text = slot.write(parts)
    return slot.stamp(text, Outcome(segment.flags, segment.match)) if slot.stamp else text


def _entry(slot: Slot, segment: Segment, parts: Parts) -> dict[str, Any]:
    return {
        "line": slot.line,
        "source": slot.text,
        "translation": None if slot.finished else plain_text(parts),
        "flags": list(segment.flags),
        "repairs": list(segment.repairs),
        "missed_terms": list(segment.missed_terms),
        "match": segment.match,
        "matches": list(map(asdict, segment.matches)),
    }
