"""A site's HTML is often a template, whose instructions stand in the text."""

import re
from html import unescape

from dynfact.documents.markup import Code, Parts, merged
from dynfact.documents.web.spaces import one_line

_INSTRUCTION = re.compile(r"(\{\{[^{}]*\}\}|\{%[^{}]*%\}|\{#[^{}]*#\})")


def text_parts(raw: str) -> Parts:
    """A `{{ value }}` is a word of its sentence, and nothing moves across a `{% statement %}`."""
    return merged(
        Code(text, "word" if text.startswith("{{") else "break") if index % 2 else one_line(unescape(text))
        for index, text in enumerate(_INSTRUCTION.split(raw))
    )
