"""Reading a source, its references and systems' outputs, so that they line up."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.formats.catalogues.catalogue import with_references_only
from dynfact.formats.document import ParsedFile, ReadOptions, Side
from dynfact.formats.docx.reader import is_docx
from dynfact.formats.files import decode_text, read_bytes, split_lines
from dynfact.formats.parallel import align
from dynfact.formats.plain import docids_beside
from dynfact.formats.reading import check_limits, parse_bytes, parse_text
from dynfact.metrics.registry import Corpus

Documents = Sequence[Sequence[str]]

_LOG_LINE = re.compile(r"^([DH])-(\d+)\t[^\t\n]*\t([^\n]*)", re.MULTILINE)


def read_systems(
    source: Path | None,
    references: list[Path],
    hypotheses: list[Path],
    pair: tuple[str, str],
    docids: Path | None = None,
    format: str | None = None,
) -> tuple[Corpus, list[list[str]]]:
    """The documents are those of the source, or else of the first reference."""

    def read(path: Path, side: Side, ids: Path | None = None) -> ParsedFile:
        options = ReadOptions(path, *pair, side, ids)
        data = read_bytes(path)
        is_text = format != "docx" and not is_docx(path, data)
        if side == "hypothesis" and is_text and _LOG_LINE.search(text := decode_text(data, path, options.language)):
            return parse_text(_from_log(text, path), options, "lines")
        check_limits(parsed := parse_bytes(data, options, format))
        return parsed

    def segments(file: ParsedFile) -> list[str]:
        return list(chain.from_iterable(align(lead, file)))

    if not docids and format in (None, "lines"):
        docids = (source and docids_beside(source, pair[0])) or docids_beside(references[0], pair[1])
    files = [read(source, "source", docids)] if source else []
    files += [read(path, "reference", None if source or index else docids) for index, path in enumerate(references)]
    lead = files[0]
    if not lead.marks_documents:  # a plain source beside a reference that knows the documents
        marked = next((file for file in files if file.marks_documents), lead)
        lead = replace(marked, path=lead.path) if align(marked, lead) else lead
    lead = with_references_only(lead, files[bool(source) :])
    if not lead.documents:
        raise DynfactError(f"{lead.path} has no segments to score")
    texts, documents = list(map(segments, files)), lead.documents
    names, sizes = [it.name for it in documents], [len(it.slots) for it in documents]
    corpus = Corpus(*pair, texts.pop(0) if source else None, texts, names, sizes)
    return corpus, [segments(read(path, "hypothesis")) for path in hypotheses]


def corpus_of_lists(
    source: Documents | None, references: list[Documents], hypotheses: list[Documents], pair: tuple[str, str]
) -> tuple[Corpus, list[list[str]]]:
    sizes = list(map(len, references[0]))

    def segments(text: Documents) -> list[str]:
        if any(isinstance(document, str) for document in text):
            raise DynfactError("a text is a list of documents, and a document is a list of segments, not one string")
        if list(map(len, text)) != sizes or not sum(sizes):
            raise DynfactError("all texts must have the same documents, with the same number of segments in each")
        return list(chain(*text))

    names = [str(number + 1) for number in range(len(sizes))]
    corpus = Corpus(*pair, None if source is None else segments(source), list(map(segments, references)), names, sizes)
    return corpus, list(map(segments, hypotheses))


def _from_log(text: str, path: Path) -> str:
    """The best translation of each sentence in a `fairseq-generate` log, in input order."""
    found: dict[str, dict[int, str]] = {"D": {}, "H": {}}
    for line in filter(None, map(_LOG_LINE.match, split_lines(text))):
        found[line[1]].setdefault(int(line[2]), line[3])
    lines = found["D"] or found["H"]
    if absent := set(range(len(lines))) - lines.keys():
        raise DynfactError(f"{path} has {len(lines)} sentences, and lacks sentence {min(absent)}: is it one shard?")
    return "".join(lines[index] + "\n" for index in range(len(lines)))
