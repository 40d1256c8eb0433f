"""Hugo's shortcodes: which of them hold code, and which of their parameters hold wording."""

import re
from collections.abc import Iterator

from dynfact.formats.markdown.jsx import is_readable
from dynfact.text.spans import Span

SHORTCODE = re.compile(
    r"\{\{[<%]\s*+(?P<closes>/\s*)?(?P<name>\w[\w./-]*+)"
    r"""(?P<parameters>(?:"(?:\\.|[^"\\\n])*+"|`[^`]*+`|[^"`{}>%]|[>%](?!\}\}))*+)[>%]\}\}"""
)
_PARAMETER = re.compile(r"""(?:(?P<name>[\w-]++)\s*=\s*)?(?:"(?P<value>(?:\\.|[^"\\])*+)"|`[^`]*`)|[\w-]+""")
# A theme decides what a shortcode does, so only its name and its parameters can tell.
_FOR_CODE = re.compile(
    r"highlight|code|mermaid|math|katex|latex|chart|goat|uml|graphviz|comment|terminal|console|command|prism|\.inline"
    r"|^(?:raw-?)?html$|^(?:raw|script|style|shell|kbd|chroma|text|file)$"
)
_NAMES_A_LANGUAGE = re.compile(r"\s(?:codelang|lang|language)\s*=")
_SAYS_TEXT = re.compile(r"""\stext\s*=\s*"?true""")


def closing_of(text: str, opening: re.Match[str], end: int) -> re.Match[str] | None:
    """None for a shortcode that stands alone."""
    if opening["closes"] or opening["parameters"].rstrip().endswith("/"):
        return None
    same = re.compile(rf"\{{\{{[<%]\s*(/\s*)?{re.escape(opening['name'])}(?:\s*[>%]\}}\}}|(?(1)(?!)|\s))")
    following = same.search(text, opening.end(), end)
    return following if following and following[1] else None


def holds_code(opening: re.Match[str]) -> bool:
    parameters = opening["parameters"]
    is_for_code = _FOR_CODE.search(opening["name"].lower()) or _NAMES_A_LANGUAGE.search(parameters)
    return bool(is_for_code) and not _SAYS_TEXT.search(parameters)


def wording_in(shortcode: re.Match[str]) -> Iterator[Span]:
    """The places of the parameters that are translated, without their quotes."""
    for found in _PARAMETER.finditer(shortcode.string, *shortcode.span("parameters")):
        if found["name"] and found["value"] and is_readable(found["name"], found["value"]):
            yield found.span("value")


def unquoted(value: str) -> str:
    return value.replace('\\"', '"')
