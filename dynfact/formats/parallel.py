"""Parallel corpora: two sides whose segments and document boundaries agree."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product, zip_longest
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.formats.catalogues.catalogue import slots_by_key, texts_by_key
from dynfact.formats.document import Document, ParsedFile, ReadOptions
from dynfact.formats.files import STANDARD_INPUT
from dynfact.formats.reading import FORMATS, read_file
from dynfact.limits import MAX_CORPUS_BYTES

ParallelDocument = tuple[list[str], list[str]]

_SUFFIXES = ["".join(it) for it in product(["", ".txt", ".sgm", ".xml", ".jsonl"], ["", ".gz"])]


def read_parallel(corpus: str, source_lang: str, target_lang: str) -> list[ParallelDocument]:
    source, target = read_sides(corpus, source_lang, target_lang)
    return list(zip(align(source, source), align(source, target, lenient=has_docids(corpus)), strict=True))


def has_docids(corpus: str) -> bool:
    return Path(f"{corpus}.docids").exists()


def read_sides(corpus: str, source_lang: str, target_lang: str) -> tuple[ParsedFile, ParsedFile]:
    """`corpus` is a prefix, two files with a comma between them, or one file that holds both sides."""
    source_path, target_path = _find_sides(corpus, source_lang, target_lang)
    docids = Path(f"{corpus}.docids") if has_docids(corpus) else None
    options = ReadOptions(source_path, source_lang, target_lang, docids=docids)
    source = read_file(options, max_bytes=MAX_CORPUS_BYTES, to_translate=False)
    if source_path == target_path and not FORMATS[source.format].bilingual:
        raise DynfactError(f"{corpus} holds one language: give the prefix of both files, or SOURCE,TARGET")
    target = read_file(
        replace(options, path=target_path, side="reference", docids=None),
        max_bytes=MAX_CORPUS_BYTES,
        to_translate=False,
    )
    if not source.documents:
        raise DynfactError(f"{source_path} has no sentences")
    return source, target


def files_of(corpora: Iterable[str], source_lang: str, target_lang: str) -> list[Path]:
    return [path for corpus in corpora for path in _find_sides(corpus, source_lang, target_lang)]


def _find_sides(corpus: str, source_lang: str, target_lang: str) -> tuple[Path, Path]:
    def find(language: str, role: str) -> Path | None:
        names = product([f"{corpus}.{language}", f"{corpus}-{role}.{language}"], _SUFFIXES)
        return next(filter(Path.is_file, (Path(stem + suffix) for stem, suffix in names)), None)

    source, target = find(source_lang, "src"), find(target_lang, "ref")
    if not source and (Path(corpus).is_file() or Path(corpus) == STANDARD_INPUT):
        return Path(corpus), Path(corpus)
    if not source and corpus.count(",") == 1:
        source, target = map(Path, corpus.split(","))
    return source or Path(f"{corpus}.{source_lang}"), target or Path(f"{corpus}.{target_lang}")


def align(source: ParsedFile, other: ParsedFile, lenient: bool = True) -> list[list[str]]:
    """The texts of `other`, as the documents of `source`. Whatever does not line up is refused.

    If `lenient`, `other` may leave the boundaries to `source`.
    """
    if slots_by_key(source) and slots_by_key(other):
        return texts_by_key(source, other)
    documents = _in_order_of(source.documents, other.documents)
    counts = [sum(len(document.slots) for document in side) for side in (source.documents, documents)]
    if counts[0] != counts[1]:
        if source.format == other.format == "lines":
            lines = [side.documents[-1].slots[-1].line if side.documents else 0 for side in (source, other)]
            counts = lines if lines[0] != lines[1] else counts
        unit = "lines" if source.format == "lines" else "segments"
        raise DynfactError(f"{source.path} has {counts[0]} {unit} but {other.path} has {counts[1]}")
    if other.marks_documents or (source.marks_documents and not lenient):
        for ours, theirs in zip_longest(source.documents, documents):
            if len(ours.slots) != len(theirs.slots):
                first, name = min((ours, source.path), (theirs, other.path), key=lambda it: len(it[0].slots))
                raise DynfactError(
                    f"document boundaries differ at line {first.slots[-1].line + 1} of {name}: document {ours.name} "
                    f"has {len(ours.slots)} segments in {source.path} and {len(theirs.slots)} in {other.path}"
                )
    texts = (slot.text for document in documents for slot in document.slots)
    return [[next(texts) for _ in document.slots] for document in source.documents]


def _in_order_of(source: list[Document], other: list[Document]) -> list[Document]:
    """Campaigns' files name their documents, and do not always list them in one order."""
    by_name = {document.name: document for document in other}
    if len(by_name) == len(other) == len(source) and by_name.keys() == {document.name for document in source}:
        return [by_name[document.name] for document in source]
    return other
