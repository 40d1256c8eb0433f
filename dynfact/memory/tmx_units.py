"""One `<tu>` of TMX: from its XML to text and codes, and back."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from dynfact.documents.limits import MAX_NESTING
from dynfact.documents.markup import Code, Parts, merged, partners
from dynfact.documents.messages.keys import short_key
from dynfact.documents.spans import tag_code
from dynfact.languages.codes import LanguagePair, closest_language
from dynfact.memory.entry import Entry

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_OLD_LANGUAGE = re.compile(r"(<tuv\b[^<>]*?\s)lang(?=\s*=)")
_OWN_KEY = "x-dynfact-key"
_OTHER_KEYS = ("x-context", "x-msgctxt", "x-key", "x-resname", "id")


def parse_element(xml: str) -> Element:
    """Without the file's DTD, so no entity is ever expanded or fetched."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(xml, True)
    return builder.close()


def variants_of(unit: Element) -> dict[str, Element]:
    return {variant.get("xml:lang") or variant.get("lang", ""): variant for variant in unit.findall("tuv")}


@lru_cache(maxsize=256)
def choose_languages(offered: tuple[str, ...], pair: LanguagePair) -> tuple[str, str] | None:
    source, target = (closest_language(language, list(offered)) for language in pair)
    return (source, target) if source and target and source != target else None


def entry_of(xml: str, unit: Element, sides: list[Element], pair: LanguagePair) -> Entry:
    source, target = (_segment(side, is_ours=_OWN_KEY in xml) for side in sides)
    dates = [element.get(name, "") for element in (unit, *sides) for name in ("changedate", "creationdate")]
    date = max((_as_date(date) for date in dates if date), default="")
    if "xml:lang" not in sides[0].attrib:  # TMX before 1.3
        xml = _OLD_LANGUAGE.sub(r"\1xml:lang", xml)
    is_bare = not date and xml == unit_xml(source, target, pair)
    return Entry(source, target, date, "" if is_bare else xml, _key_of(unit))


def key_in(xml: str) -> str:
    return _key_of(parse_element(xml)) if "<prop" in xml else ""


def _key_of(unit: Element) -> str:
    """Ours, or else what another tool calls the string."""
    properties = {it.get("type", "").lower(): it.text or "" for it in unit.iter("prop")}
    with suppress(KeyError, ValueError):
        return str(json.loads(properties[_OWN_KEY]))
    return next((properties[name].strip() for name in _OTHER_KEYS if name in properties), "")


def _as_date(text: str) -> str:
    """Some tools write 2024-01-31T12:00:00Z."""
    digits = re.sub(r"[-:TZ ]", "", text)[:14].ljust(14, "0")
    return f"{digits[:8]}T{digits[8:]}Z" if digits.isdecimal() else ""


def _segment(variant: Element, is_ours: bool) -> Parts:
    segment = variant.find("seg")
    if segment is None:
        return []
    parts = merged(_parts(segment, {}, 0)) if len(segment) else [segment.text or ""]
    if is_ours:
        return parts
    # An editor that indents XML breaks long segments into lines.
    return [
        re.sub(r"(?<![ \t])[ \t]*\n[ \t]+", " ", part) if isinstance(part, str) and "\n" in part else part
        for part in parts
    ]


def _parts(element: Element, names: dict[str, str], depth: int) -> Iterator[str | Code]:
    """A code's name is what ties it to the same code in the other language."""
    yield element.text or ""
    for child in element:
        native, name = child.text or "", "#" + (child.get("x") or child.get("i", ""))
        if child.tag == "bpt":
            names[child.get("i", "")] = name
            yield Code(native, "open", name)
        elif child.tag == "ept":
            yield Code(native, "close", names.get(child.get("i", ""), name))
        elif child.tag == "it":
            yield Code(native, "open" if child.get("pos") == "begin" else "close", name)
        elif child.tag in ("ph", "ut"):
            yield tag_code(native) if _TAG.fullmatch(native) else Code(native, "word", name)
        elif depth < MAX_NESTING:
            yield from [Code("", "open", name), *_parts(child, names, depth + 1), Code("", "close", name)]
        else:
            yield "".join(child.itertext())
        yield child.tail or ""


def unit_xml(source: Parts, target: Parts, pair: LanguagePair, key: str = "", date: str = "") -> str:
    """For an entry that did not come from TMX. Numbers tie together the codes that both sides share."""
    shared = [part for part in source if isinstance(part, Code) and part in target]
    closers = partners(shared)
    openers, serial = {closer: opener for opener, closer in closers.items()}, count(1)
    numbers = {code: next(serial) for code in shared if code not in openers}

    def element(part: str | Code) -> str:
        if isinstance(part, str):
            return _escaped(part)
        if part in closers:
            return f'<bpt i="{numbers[part]}" x="{numbers[part]}">{_escaped(part.raw)}</bpt>'
        if part in openers:
            return f'<ept i="{numbers[openers[part]]}">{_escaped(part.raw)}</ept>'
        return (f'<ph x="{numbers[part]}">' if part in numbers else "<ph>") + f"{_escaped(part.raw)}</ph>"

    # As JSON, since a key may hold characters that XML cannot.
    keys = {_OWN_KEY: key and json.dumps(key, ensure_ascii=False), _OTHER_KEYS[0]: short_key(key)}
    children = [f'<prop type="{name}">{_escaped(value)}</prop>' for name, value in keys.items() if value]
    children += (
        f"<tuv xml:lang={quoteattr(language)}><seg>{''.join(map(element, parts))}</seg></tuv>"
        for language, parts in zip(pair, (source, target), strict=True)
    )
    return (f'<tu changedate="{date}">' if date else "<tu>") + f"{''.join(children)}</tu>"


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub(" ", text), {"\r": "&#13;"})
