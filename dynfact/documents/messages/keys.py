"""Pairing the strings of two catalogues, which need have neither the same order nor the same keys."""

import re
from collections.abc import Sequence
from dataclasses import replace

from dynfact.documents.document import ParsedFile, Slot
from dynfact.errors import DynfactError


def slots_by_key(file: ParsedFile) -> dict[str, Slot]:
    """Empty for a file that is no catalogue."""
    return {slot.key: slot for document in file.documents for slot in document.slots if slot.key}


def short_key(key: str) -> str:
    """As other tools call the string: by its `msgctxt`, its name, or its path with dots. It may be empty."""
    if key.startswith("#"):  # of XLIFF
        return key.rstrip("#").rpartition("#")[2]
    if "\x04" in key:
        return key.partition("\x04")[0]
    if key.startswith("/"):
        return key[1:].replace("/", ".")
    return "" if key.endswith("]") else re.sub(r"^(?:string|item) ", "", key)


def texts_by_key(source: ParsedFile, other: ParsedFile) -> list[list[str]]:
    """The texts of `other`, as the documents of `source`. A string that it lacks is empty."""
    theirs = slots_by_key(other)
    if theirs.keys().isdisjoint(slots_by_key(source)):
        raise DynfactError(f"{source.path} and {other.path} have no key in common")
    return [[theirs[it.key].text if it.key in theirs else "" for it in document.slots] for document in source.documents]


def with_references_only(lead: ParsedFile, references: Sequence[ParsedFile]) -> ParsedFile:
    """Without the strings that a reference has not translated, which cannot be scored."""
    keyed = [slots for slots in map(slots_by_key, references) if slots]
    if not (keyed and slots_by_key(lead)):
        return lead

    def is_translated(slot: Slot) -> bool:
        return all(slot.key in slots and slots[slot.key].text for slots in keyed)

    documents = [replace(document, slots=list(filter(is_translated, document.slots))) for document in lead.documents]
    return replace(lead, documents=[document for document in documents if document.slots])
