"""JSON Lines: an object a line, holding a segment or a list of them. It comes back with a `hypothesis` added."""

import json
from typing import Any

from dynfact.errors import DynfactError
from dynfact.formats.document import Builder
from dynfact.formats.plain import each_line
from dynfact.formats.registry import register
from dynfact.text.markup import Parts, spell

_FIELDS = {
    "source": ["source", "src", "src_text", "source_text"],
    "reference": ["reference", "ref", "target", "tgt", "tgt_text", "ref_text", "target_text"],
    "hypothesis": ["hypothesis", "hyp", "mt", "translation", "target"],
}
_OF_EITHER_SIDE = ["text", "sentences", "segments"]
_DOCUMENT_FIELDS = ["doc_id", "docid", "document_id", "doc", "document"]


@register("jsonl", ".jsonl", ".ndjson", opening=r'\{[ \t]*"[^"\n]*"\s*:[^\n]*\}[ \t]*(\n|$)', bilingual=True)
def read(builder: Builder) -> None:
    current = ""
    for start, end, line in each_line(builder.text):
        if not line.strip():
            continue
        record = _parse(builder, start, line)
        content = _content(builder, start, record)
        names = (record[key] for key in _DOCUMENT_FIELDS if isinstance(record.get(key), str | int))
        name = next(map(str, names), "")
        if name != current or (isinstance(content, list) and not name):
            builder.begin_document(name)
        current = name
        if builder.options.side == "source" and "hypothesis" in record:
            raise builder.error(start, "it has a hypothesis already, which would be lost: rename that field")

        closing = start + line.rindex("}")
        is_list = isinstance(content, list)
        builder.replace(closing, closing, ', "hypothesis": ' + "[" * is_list)
        for index, segment in enumerate(content if is_list else [content]):
            builder.replace(closing, closing, ", " * bool(index))
            builder.slot(closing, closing, [segment], _write)
        builder.replace(closing, end, "]" * is_list + builder.text[closing:end])


def holds_records(builder: Builder) -> bool:
    """Whether a JSON file is really JSON Lines: several records, or one with its text where a record has it."""
    first, _, rest = builder.text.strip().partition("\n")
    try:
        record = _parse(builder, 0, first)
        return bool(rest or builder.options.field) or _content(builder, 0, record) is not None
    except DynfactError:
        return False


def _write(parts: Parts) -> str:
    return json.dumps(spell(parts), ensure_ascii=False)


def _parse(builder: Builder, start: int, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise builder.error(start, f"not valid JSON: {getattr(error, 'msg', 'nested too deeply')}") from error
    if not isinstance(record, dict):
        raise builder.error(start, "expected a JSON object")
    nested = record.get("translation")  # as Hugging Face's datasets have it
    return {key.lower(): value for key, value in (record | (nested if isinstance(nested, dict) else {})).items()}


def _content(builder: Builder, start: int, record: dict[str, Any]) -> Any:
    options = builder.options
    names = [*_FIELDS[options.side], options.language.lower()]
    # Where a record has a source, a plain `text` is not its translation.
    if options.side == "source" or not record.keys() & _FIELDS["source"]:
        names += _OF_EITHER_SIDE
    for name in [options.field.lower()] if options.field else names:
        value = record.get(name)
        if isinstance(value, str) or (isinstance(value, list) and all(isinstance(it, str) for it in value)):
            if any("\ud800" <= character <= "\udfff" for character in "".join(value)):
                raise builder.error(start, f"{name} holds half of a surrogate pair, which is not text")
            return value
    expected = options.field or " or ".join(names)
    raise builder.error(start, f"no text under {expected}; the fields are {', '.join(record)} (see --field)")
