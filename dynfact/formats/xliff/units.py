"""The units of an XLIFF file: their text with its codes, and whether they wait for a translation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from html import unescape
from itertools import groupby
from typing import Literal

from dynfact.formats.document import Check
from dynfact.formats.xml import Element, escape
from dynfact.text.markup import Code, Parts, merged, partners, spell

_INHERITED = ("translate", "space", "maxwidth", "maxbytes", "size-unit", "sizeRestriction")
_SUGGESTIONS = ("mt-suggestion", "leveraged-mt", "fuzzy-match", "tm-suggestion")
_BY_MACHINE = re.compile(r":(?:mt|machine|needs-|fuzzy)", re.IGNORECASE)
_WRAPPERS = {"g", "mrk", "pc"}
_HALVES: dict[str, Literal["open", "close"]] = {
    **dict.fromkeys(["bpt", "bx", "sc", "sm"], "open"),
    **dict.fromkeys(["ept", "ex", "ec", "em"], "close"),
}


@dataclass(frozen=True)
class Unit:
    """A `trans-unit` of version 1.2, or a `segment` of version 2.0."""

    element: Element
    source: Element
    target: Element | None
    source_parts: Parts
    target_parts: Parts
    settings: dict[str, str]
    """The attributes that it has or inherits, without their prefixes."""
    name: str = ""
    """Its file's name and its own, if it has one."""
    keeps_lines: bool = False

    @property
    def is_segment(self) -> bool:
        return self.element.name == "segment"

    @property
    def state(self) -> str | None:
        holder = self.element if self.is_segment else self.target
        return holder.attributes.get("state") if holder else None

    @property
    def is_marked_new(self) -> bool:
        return self.state in ("new", "needs-translation", "initial")

    @property
    def is_draft(self) -> bool:
        """Whether its target is marked as one that no person has approved."""
        given, state = self.element.attributes, self.state
        if self.is_segment:
            is_unreviewed = state in (None, "translated")
            return state == "initial" or (is_unreviewed and bool(_BY_MACHINE.search(given.get("subState", ""))))
        if given.get("approved") == "yes":
            return False
        if state is None and self.target:  # Phrase has an attribute of its own
            return given.get("m:confirmed") == "0" or self.target.attributes.get("state-qualifier") in _SUGGESTIONS
        return self.is_marked_new or (state or "").startswith("needs-")

    @property
    def has_copy_of_source(self) -> bool:
        return wording_of(self.target_parts) == wording_of(self.source_parts)

    @property
    def has_own_words(self) -> bool:
        return bool(wording_of(self.target_parts)) and not self.has_copy_of_source

    @property
    def needs_translation(self) -> bool:
        if self.target is None or not (self.target.text.strip() or self.target.elements()):
            return True
        if wording_of(self.source_parts) and not wording_of(self.target_parts):  # it holds only tags
            return self.state not in ("reviewed", "signed-off", "final")
        if self.is_segment:  # `initial` is the default, so it does not mean that a translation is out of date
            return self.state in (None, "initial") and not self.has_own_words
        return self.is_marked_new


_Spans = dict[str, bool]
"""By name, whether each span between `<sm/>` and `<em/>` is translated. The innermost is last."""


def units_in(
    text: str, element: Element, inherited: dict[str, str], name: str = "", spans: tuple[_Spans, _Spans] | None = None
) -> Iterator[Unit]:
    """The units that are not locked. `spans` are those that are open in a `unit`, in its source and its target."""
    spans = spans if spans and element.name in ("segment", "ignorable") else ({}, {})
    own = {name.rpartition(":")[2]: value for name, value in element.attributes.items()}
    settings = inherited | {name: own[name] for name in _INHERITED if name in own}
    if element.name in ("file", "trans-unit", "unit", "segment"):
        name += "#" + next((own[it] for it in ("original", "resname", "name", "id") if it in own), "")
    sources = element.elements("seg-source") or element.elements("source")
    if sources and element.name in ("trans-unit", "segment", "ignorable"):
        source, target = sources[0], next(iter(element.elements("target")), None)
        keeps_lines = "preserve" in (settings.get("space"), source.attributes.get("xml:space"))
        source_parts = _with_locked_spans(parts_of(text, source, keeps_lines), spans[0])
        target_parts = _with_locked_spans(parts_of(text, target, keeps_lines), spans[1])
        own_name = name if name.split("#", 2)[-1].strip("#") else ""
        if element.name != "ignorable" and settings.get("translate") != "no":
            yield Unit(element, source, target, source_parts, target_parts, settings, own_name, keeps_lines)
    for child in element.elements("body", "group", "trans-unit", "unit", "segment", "ignorable"):
        yield from units_in(text, child, settings, name, spans)


def parts_of(text: str, element: Element | None, keeps_lines: bool) -> Parts:
    return merged(_parts(text, element, keeps_lines)) if element else []


_SPAN_START = re.compile(r"""<(?:\w+:)?sm\s[^>]*?\btranslate\s*=\s*["'](yes|no)""")


def _with_locked_spans(parts: Parts, spans: _Spans) -> Parts:
    """With a word made of what is inside a span that is not translated. It may have begun in an earlier segment."""

    def is_locked(part: str | Code) -> bool:
        """A span's own marks count as inside it."""
        if isinstance(part, Code) and (start := _SPAN_START.match(part.raw)):
            spans[part.name] = start[1] == "yes"
        is_inside = not next(reversed(spans.values()), True)
        if isinstance(part, Code) and part.kind == "close":
            spans.pop(part.name, None)
        return is_inside

    result: list[str | Code] = []
    for is_inside, group in groupby(parts, is_locked):
        run = list(group)
        tags = [it for it in run if isinstance(it, Code) and it.name in _WRAPPERS]
        if not is_inside:
            result += run
        elif 2 * len(partners(tags)) == len(tags):
            result.append(Code(spell(run, escape)))
        else:  # an element reaches out of the span, and its two tags must stay a pair
            result += [Code(escape(it)) if isinstance(it, str) and it.strip() else it for it in run]
    return result


def wording_of(parts: Parts) -> str:
    """The text without codes and white space."""
    return "".join(word for part in parts if isinstance(part, str) for word in part.split())


def _parts(text: str, element: Element, keeps_lines: bool) -> Iterator[str | Code]:
    for child in element.children:
        if isinstance(child, str):
            yield child if keeps_lines else re.sub(r"(?<![ \t\n])[ \t]*\n[ \t\n]*", " ", child)
            continue
        given = child.attributes
        is_locked = given.get("mtype") == "protected" or given.get("translate") == "no"
        if child.name in _WRAPPERS and not is_locked and not child.is_empty_tag:
            # Each `seg` of a segmented source is translated on its own.
            boundary = [Code("", "break")] if given.get("mtype") == "seg" else []
            yield from [*boundary, Code(text[child.start : child.inner_start], "open", child.name)]
            yield from _parts(text, child, keeps_lines)
            yield from [Code(text[child.inner_end : child.end], "close", child.name), *boundary]
        else:
            name = given.get("startRef") or given.get("rid") or given.get("id", "")
            kind = "mark" if child.name == "it" else _HALVES.get(child.name, "word")
            yield Code(text[child.start : child.end], kind, f"#{name}")  # type: ignore[arg-type]


# Whether a translation fits the size that its XLIFF unit allows.

_IN_CHARACTERS = ("char", "glyph", "col")
_LOCKED_TEXT = re.compile(r"<(?:\w+:)?(?:mrk|sm)\b[^>]*>([^<]*)")


def can_measure(unit: Unit) -> bool:
    return "maxwidth" not in unit.settings or _size_unit(unit) in (*_IN_CHARACTERS, "byte")


def size_check(unit: Unit) -> Check | None:
    """None if it has no limit that can be measured."""
    settings = unit.settings
    in_characters = [settings.get("sizeRestriction", "").rpartition(",")[2]]  # it may begin with a minimum
    in_bytes = [settings.get("maxbytes", "")]
    if _size_unit(unit) in _IN_CHARACTERS:
        in_characters.append(settings.get("maxwidth", ""))
    elif _size_unit(unit) == "byte":
        in_bytes.append(settings.get("maxwidth", ""))
    most_characters, most_bytes = _strictest(in_characters), _strictest(in_bytes)
    if most_characters == most_bytes == float("inf"):
        return None
    return partial(_check, most_characters, most_bytes)


def _size_unit(unit: Unit) -> str:
    """The standard's default is pixels, but many files mean characters. Too many of those are too many pixels too."""
    return unit.settings.get("size-unit", "char")


def _strictest(limits: list[str]) -> float:
    return min((float(limit) for limit in limits if limit.strip().isdecimal()), default=float("inf"))


def _check(most_characters: float, most_bytes: float, translation: Parts) -> list[str]:
    text = "".join(part if isinstance(part, str) else _shown(part) for part in translation)
    return ["too-long"] if len(text) > most_characters or len(text.encode()) > most_bytes else []


def _shown(code: Code) -> str:
    """Nobody knows how long a placeholder will be, so only locked text counts."""
    locked = _LOCKED_TEXT.match(code.raw)
    return unescape(locked[1]) if locked else ""
