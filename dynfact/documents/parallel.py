"""Parallel corpora: two sides whose lines and document boundaries agree."""

from pathlib import Path

from dynfact.documents.plain import PlainText, is_boundary, read_plain
from dynfact.errors import DynfactError

ParallelDocument = tuple[list[str], list[str]]


def read_parallel(prefix: str, source_lang: str, target_lang: str) -> list[ParallelDocument]:
    """Read PREFIX.source_lang and PREFIX.target_lang, with PREFIX.docids if there is one."""
    docids = Path(f"{prefix}.docids")
    source = read_plain(Path(f"{prefix}.{source_lang}"), source_lang, docids if docids.exists() else None)
    target = read_plain(Path(f"{prefix}.{target_lang}"), target_lang)
    _check_alignment(source, target)
    if not source.spans:
        raise DynfactError(f"{source.path} has no sentences")
    return [([source.lines[i] for i in span], [target.lines[i] for i in span]) for span in source.spans]


def _check_alignment(source: PlainText, target: PlainText) -> None:
    if len(source.lines) != len(target.lines):
        raise DynfactError(f"{source.path} has {len(source.lines)} lines but {target.path} has {len(target.lines)}")
    for number, (left, right) in enumerate(zip(source.lines, target.lines, strict=True), start=1):
        if is_boundary(left) != is_boundary(right):
            has, lacks = (source, target) if is_boundary(left) else (target, source)
            raise DynfactError(
                f"document boundaries differ at line {number}: {has.path} has <d> there and {lacks.path} does not"
            )
