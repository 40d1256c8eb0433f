"""YAML bundles. A value keeps its style of quoting if its translation can be written in that style."""

import json
import re
import textwrap
from functools import partial
from typing import TYPE_CHECKING

from dynfact.formats.catalogues.bundles import Container, Scalar, Tree
from dynfact.formats.document import Builder
from dynfact.formats.registry import register

if TYPE_CHECKING:
    from yaml import Event, ScalarEvent

_STRING = "tag:yaml.org,2002:str"
_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*(?:\s+#.*)*\s*)*+")
_BLOCK = re.compile(r"(?P<header>[|>][+-]?(?:[ \t].*)?\n)(?: *\n)*(?P<indent> *)")
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LABELS = ("Yes", "No", "On", "Off")  # YAML 1.1 takes them for truth values, and YAML 1.2 does not
_WIDTH = 80


@register("yaml", ".yaml", ".yml")
def read(builder: Builder) -> None:
    import yaml

    tree = Tree(builder)
    try:
        for event in yaml.parse(builder.text, yaml.CSafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                is_mapping = isinstance(event, yaml.MappingStartEvent)
                tree.open(_span(event)[0], Container(is_mapping, has_commas=bool(event.flow_style)))
            elif isinstance(event, yaml.CollectionEndEvent):
                tree.close(_span(event)[1])
            elif isinstance(event, yaml.ScalarEvent):
                tree.add(_scalar(builder.text, event, tree.current))
            elif isinstance(event, yaml.AliasEvent):
                tree.add(Scalar(*_span(event)))
    except yaml.MarkedYAMLError as error:
        place = error.problem_mark.index if error.problem_mark else 0
        raise builder.error(min(place, len(builder.text) - 1), f"not valid YAML: {error.problem}") from error
    except yaml.reader.ReaderError as error:
        place = len(builder.text.encode()[: error.position].decode(errors="ignore"))
        raise builder.error(place, f"not valid YAML: {error.reason}") from error
    tree.add_segments()


def _span(event: "Event") -> tuple[int, int]:
    assert event.start_mark and event.end_mark
    return event.start_mark.index, event.end_mark.index


def _scalar(text: str, event: "ScalarEvent", parent: Container) -> Scalar:
    start, end = _span(event)
    if not _is_string(event):
        return Scalar(start, end)
    prefix = _ANCHOR_AND_TAG.match(text, start, end)
    start, value = prefix.end() if prefix else start, event.value
    if event.style not in ("|", ">"):
        write = partial(_write_inline, event.style, parent.has_commas)
    elif value.strip():
        # The line ends after a block belong to the file.
        spelt, value = text[start:end].rstrip(" \n"), value.rstrip(" \n")
        end, write = start + len(spelt), partial(_write_block, _BLOCK.match(spelt), event.value[len(value) :])
    else:
        return Scalar(start, end)
    return Scalar(start, end, value, write, is_referred_to=bool(event.anchor))


def _is_string(event: "ScalarEvent") -> bool:
    from yaml import ScalarNode
    from yaml.resolver import Resolver

    if event.tag or event.style:
        return event.tag in (None, "!", _STRING)
    if event.value.startswith(":"):  # a symbol of Ruby
        return False
    return event.value in _LABELS or Resolver().resolve(ScalarNode, event.value, (True, False)) == _STRING


def _write_inline(style: str | None, has_commas: bool, text: str) -> str:
    if style == '"' or not text.isprintable():
        return _double_quoted(text)
    if style == "'":
        return "'" + text.replace("'", "''") + "'"
    is_plain = text[:1].isalpha() and len(text) > 1 and _value_of(f"[{text}]" if has_commas else f"- {text}") == [text]
    return text if is_plain else _double_quoted(text)


def _write_block(block: re.Match[str] | None, ending: str, text: str) -> str:
    if block:
        lines = text.split("\n")
        if is_folded := block["header"].startswith(">"):
            wrap = partial(textwrap.fill, width=_WIDTH, break_long_words=False, break_on_hyphens=False)
            lines = [wrap(line) + "\n" if line else "" for line in lines]
        body = textwrap.indent("\n".join(lines).rstrip("\n"), block["indent"])
        if _value_of(f"{'>' if is_folded else '|'}-\n{body}") == text and not text[:1].isspace():
            return block["header"] + body
    return _double_quoted(text + ending)


def _double_quoted(text: str) -> str:
    return _UNPRINTABLE.sub(lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(text, ensure_ascii=False))


def _value_of(spelt: str) -> object:
    import yaml

    try:
        return yaml.load(spelt, yaml.CSafeLoader)
    except (yaml.YAMLError, ValueError):
        return None
