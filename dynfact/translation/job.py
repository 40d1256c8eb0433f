"""Translating whole files: in groups of documents, with a progress bar and a journal."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dynfact.documents.document import Document, ParsedFile, Slot
from dynfact.documents.markup import plain_text
from dynfact.models.batch import pack
from dynfact.terms.cache import DiscourseCache
from dynfact.translation.journal import Journal
from dynfact.translation.pipeline import Adapted, Pipeline
from dynfact.translation.repair import Checked

Record = dict[str, Any]
"""A translated document, as JSON: what the report says of it, and under `written` what the file gets."""

_GROUP_CHARACTERS = 20_000  # enough to fill batches, and little to lose at an interruption
_CHARACTERS_A_ROW = 400  # of a batch, where batches are larger


def translate_files(
    pipeline: Pipeline, files: Sequence[ParsedFile], journal: Journal | None = None, one_by_one: bool = False
) -> Iterator[tuple[ParsedFile, str, list[Record]]]:
    """Each file as soon as it is finished, with its translated text and its documents' records."""
    records = _translate_documents(pipeline, [it for file in files for it in file.documents], journal, one_by_one)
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


def _translate_documents(
    pipeline: Pipeline, documents: list[Document], journal: Journal | None, one_by_one: bool
) -> Iterator[Record]:
    """The groups are cut from the front, so a resumed run computes exactly what an unbroken one does."""
    sizes = [sum(len(slot.text) for slot in document.slots if not slot.finished) for document in documents]
    finished = journal.groups if journal else []
    done, room = sum(map(len, finished)), max(_GROUP_CHARACTERS, _CHARACTERS_A_ROW * pipeline.backend.batch_sentences)
    groups = [slice(done + it.start, done + it.stop) for it in pack(sizes[done:], room, 1 if one_by_one else math.inf)]
    terms = pipeline.terms
    if journal and finished and terms and terms.carried:
        terms.carried = DiscourseCache.from_dict(finished[-1][-1]["cache"], terms.carried.pair, journal.path)
    yield from (record for group in finished for record in group)
    with tqdm(
        total=sum(sizes),
        initial=sum(sizes[:done]),
        bar_format="{percentage:3.0f}%|{bar}| {elapsed} so far, about {remaining} left",
        delay=3,
        mininterval=0.5 if sys.stderr.isatty() else 10,
        smoothing=0,
        leave=False,
    ) as bar:
        for group in groups:
            size, own = sum(sizes[group]), documents[group]
            results = pipeline.translate(
                [[[] if slot.finished else slot.parts for slot in document.slots] for document in own],
                [document.name for document in own],
                lambda share, size=size: bar.update(min(share * size, bar.total - bar.n)),  # type: ignore[misc]
            )
            records = [_record(document, *result) for document, result in zip(own, results, strict=True)]
            if terms and terms.carried:
                # Through its stored form, so that chapters give the same result in one run as in several.
                records[-1]["cache"] = terms.carried.to_dict()
                terms.carried = DiscourseCache.from_dict(records[-1]["cache"], terms.carried.pair, Path())
            if journal:
                journal.add(records)
            if group is groups[-1]:
                bar.close()
            yield from records


def _record(document: Document, results: list[Checked], adapted: Adapted) -> Record:
    def entry(slot: Slot, result: Checked) -> dict[str, Any]:
        translation = None if slot.finished else plain_text(result.parts)
        checks = {
            "flags": list(result.flags),
            "repairs": list(result.repairs),
            "missed_terms": list(result.missed_terms),
        }
        return {"line": slot.line, "source": slot.text, "translation": translation, **checks}

    return {
        "id": document.name,
        "adaptation": adapted.denoising and asdict(adapted.denoising),
        "learning": adapted.learning and asdict(adapted.learning),
        "segments": list(map(entry, document.slots, results)),
        "written": [slot.write(result.parts) for slot, result in zip(document.slots, results, strict=True)],
    }
