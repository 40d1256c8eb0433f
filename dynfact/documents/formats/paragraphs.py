"""Hard-wrapped text: paragraphs between empty lines, wrapped again to the file's width."""

import re
from functools import partial

from dynfact.documents.document import Builder
from dynfact.documents.formats.lines import each_line
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import Parts, spell
from dynfact.documents.wrapping import wrap

_LEAD = re.compile(r"\s*((?:[-*•+]|\d{1,3}[.)])\s+)?")


@register("wrapped")
def read(builder: Builder) -> None:
    paragraphs: list[list[tuple[int, int, str]]] = [[]]
    for start, end, line in each_line(builder.text):
        lead = _LEAD.match(line)
        assert lead is not None
        is_text = any(map(str.isalnum, line)) and line.strip().lower() != "<d>"
        if lead[1] or not is_text:  # a list item, an empty line or an underline
            paragraphs.append([])
        if is_text:
            paragraphs[-1].append((start + lead.end(), end, line))
    wrapped = [line for lines in paragraphs if len(lines) > 1 for _, _, line in lines]
    width, previous = max(map(len, wrapped), default=len(builder.text) + 80), 0
    for lines in filter(None, paragraphs):
        start, end, (last_start, _, last) = lines[0][0], lines[-1][1], lines[-1]
        if "<d>" in builder.text[previous:start].lower():
            builder.begin_document()
        indent = re.sub(r"\S", " ", last[: len(last) - (end - last_start)])
        text = " ".join(builder.text[a:b].strip() for a, b, _ in lines)
        builder.segment(start, end, [text], partial(_write, width=width, indent=indent))
        previous = end


def _write(parts: Parts, width: int, indent: str) -> str:
    return spell(wrap(parts, width - len(indent), f"\n{indent}"))
