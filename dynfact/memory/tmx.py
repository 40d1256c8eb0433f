"""Reading and writing TMX, with the inline codes and keys of its units."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.parsers import expat

from dynfact import __version__
from dynfact.errors import DynfactError
from dynfact.formats.catalogues.catalogue import short_key
from dynfact.formats.files import read_chunks
from dynfact.formats.xml import escape, parse_element, quoted
from dynfact.languages.codes import LanguagePair, as_language_tag, closest_language, region_of
from dynfact.limits import MAX_CORPUS_BYTES, MAX_NESTING
from dynfact.memory.entry import MemoryEntry, decode
from dynfact.sqlite import about
from dynfact.text.markup import Code, Parts, merged, partners, spell
from dynfact.text.spans import tag_code

# One `<tu>`: from its XML to text and codes, and back.

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_OLD_LANGUAGE = re.compile(r"(<tuv\b[^<>]*?\s)lang(?=\s*=)")
_LOCALE = re.compile(r"""(<(?:tuv?|header|note|prop)\s[^<>]*?\b(?:xml:|src)lang\s*=\s*["'])([^"']*[_@][^"']*)""")
_OWN_KEY = "x-dynfact-key"
_OTHER_KEYS = ("x-context", "x-msgctxt", "x-key", "x-resname", "id")


def _variants_of(unit: Element) -> dict[str, Element]:
    return {variant.get("xml:lang") or variant.get("lang", ""): variant for variant in unit.findall("tuv")}


@lru_cache(maxsize=256)
def _choose_languages(offered: tuple[str, ...], pair: LanguagePair) -> tuple[str, str] | None:
    source, target = (closest_language(language, list(offered)) for language in pair)
    return (source, target) if source and target and source != target else None


def _entry_of(xml: str, unit: Element, sides: list[Element], pair: LanguagePair) -> MemoryEntry:
    source, target = (_segment(side, is_ours=_OWN_KEY in xml) for side in sides)
    dates = [element.get(name, "") for element in (unit, *sides) for name in ("changedate", "creationdate")]
    date = max((_as_date(date) for date in dates if date), default="")
    if "xml:lang" not in sides[0].attrib:  # TMX before 1.3
        xml = _OLD_LANGUAGE.sub(r"\1xml:lang", xml)
    is_bare = not date and xml == unit_xml(source, target, pair)
    return MemoryEntry(source, target, date, "" if is_bare else xml, _key_of(unit))


def key_in(xml: str) -> str:
    return _key_of(parse_element(xml)) if "<prop" in xml else ""


def _key_of(unit: Element) -> str:
    """The key that dynfact wrote, or else what another tool calls the string."""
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
    """The `<tu>` of an entry that did not come from TMX. Numbers tie together the codes that both sides share."""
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
        f"<tuv xml:lang={quoted(as_language_tag(language))}><seg>{''.join(map(element, parts))}</seg></tuv>"
        for language, parts in zip(pair, (source, target), strict=True)
    )
    return (f'<tu changedate="{date}">' if date else "<tu>") + f"{''.join(children)}</tu>"


def _escaped(text: str) -> str:
    """A parser would read a bare carriage return as a line feed."""
    return escape(text).replace("\r", "&#13;")


# Reading TMX unit by unit, so that a large file needs little memory and a bad unit spoils no other.

_LONGEST_UNIT = 16 * 2**20
_EDGE = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)|(?P<open>tu(?=[\s>/]))|(?P<close>/tu\s*>)|(?P<end>/tmx\s*>))",
    re.DOTALL,
)


class TmxReader:
    def __init__(self, path: Path, pair: LanguagePair) -> None:
        self._path, self._pair = path, pair
        self.header = ""
        """The `<tmx>` element with only its `<header>`."""

    def __iter__(self) -> Iterator[tuple[str, MemoryEntry | str]]:
        """Each unit's place, and its entry or what is wrong with it."""
        languages: set[str] = set()
        held: list[tuple[str, MemoryEntry | str]] | None = []  # a file in other languages gets one message
        for line, entry in self._entries(languages):
            if held is not None and isinstance(entry, str):
                held.append((f"line {line}", entry))
                continue
            yield from [*(held or []), (f"line {line}", entry)]
            held = None
        if held:
            cause = (
                f"its languages are {', '.join(sorted(languages))}" if languages else "{}: a unit {}".format(*held[0])
            )
            raise DynfactError(f"{self._path} has no entry in both {self._pair[0]} and {self._pair[1]}; {cause}")

    def _entries(self, languages: set[str]) -> Iterator[tuple[int, MemoryEntry | str]]:
        """For `pt-BR`, the units in another Portuguese take a second pass, to fill in what the file lacks."""
        region, has_others = region_of(self._pair[1]), False
        sources: set[int] = set()  # hashed, since there may be millions
        for line, xml in self._units():
            entry, language = self._entry(xml, languages)
            if region and isinstance(entry, MemoryEntry):
                if region_of(language) != region:
                    has_others = True
                    continue
                if spell(entry.target).strip():
                    sources.add(hash(spell(entry.source)))
            yield line, entry
        for line, xml in self._units() if has_others else []:
            entry, language = self._entry(xml, languages)
            if isinstance(entry, MemoryEntry) and region_of(language) != region:
                is_needed = hash(spell(entry.source)) not in sources
                yield line, entry if is_needed else f"is in {language}, where another is in {self._pair[1]}"

    def _entry(self, xml: str, languages: set[str]) -> tuple[MemoryEntry | str, str]:
        """The entry or its fault, and its target's language tag. A unit in other languages adds to `languages`."""
        try:
            unit = parse_element(xml)
        except expat.ExpatError as error:
            return f"is not valid XML ({expat.errors.messages[error.code]})", ""
        except UnicodeError:
            return "is not in the file's encoding", ""
        variants = _variants_of(unit)
        if not (chosen := _choose_languages(tuple(variants), self._pair)):
            languages.update(language.lower() for language in variants)
            return f"is not in both {self._pair[0]} and {self._pair[1]}", ""
        return _entry_of(xml, unit, [variants[language] for language in chosen], self._pair), chosen[1]

    def _units(self) -> Iterator[tuple[int, str]]:
        """The line and the text of each. One that lacks its end tag ends where the next begins."""
        text, line, size, has_ended = "", 1, 0, False
        for chunk in read_chunks(self._path, *self._pair):
            if not size:
                self._read_header(chunk)
            if (size := size + len(chunk)) > MAX_CORPUS_BYTES:
                raise DynfactError(f"{self._path} is larger than the limit of {MAX_CORPUS_BYTES // 2**30} GB")
            text += chunk
            start, done = None, 0
            for edge in _EDGE.finditer(text):
                if edge.lastgroup and start is not None:
                    end = edge.end() if edge["close"] else edge.start()
                    line += text.count("\n", done, start)
                    yield line, text[start:end]
                    line += text.count("\n", start, end)
                    start, done = None, end
                if edge.lastgroup:
                    has_ended = bool(edge["end"])
                if edge["open"]:
                    start = edge.start()
            text = text[done:]
            if len(text) > _LONGEST_UNIT:
                raise DynfactError(f"{self._path}, line {line}: a unit is larger than {_LONGEST_UNIT // 2**20} MB")
        if not has_ended:
            raise DynfactError(f"{self._path} ends before </tmx>: it is empty or was cut short")

    def _read_header(self, text: str) -> None:
        text = re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL)
        if not (root := re.search(r"<tmx[\s>]", text)):
            raise DynfactError(f"{self._path} is not TMX: it has no <tmx> element")
        self.header = text[root.start() :].partition("<body")[0] + "</tmx>"
        try:
            parse_element(self.header)
        except (expat.ExpatError, UnicodeError):  # the translations are of use without it
            self.header = ""


# Writing a store as TMX. A unit that came from TMX goes out as it came in.


def write_tmx(connection: sqlite3.Connection, file: TextIO) -> int:
    """The oldest first, so that the later of two still wins. Returns how many units."""
    facts = about(connection)
    pair = facts["source_lang"], facts["target_lang"]
    headers = [parse_element(xml) for (xml,) in connection.execute("SELECT xml FROM headers ORDER BY rowid")]
    opening = _with_language_tags(tostring(_root(headers, pair[0]), "unicode").removesuffix("</tmx>"))
    file.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{opening}\n<body>\n')
    for source, target, unit in connection.execute("SELECT source, target, unit FROM entries ORDER BY position"):
        file.write((_with_language_tags(unit) if unit else unit_xml(decode(source), decode(target), pair)) + "\n")
    file.write("</body>\n</tmx>\n")
    return facts["entries"]


def _with_language_tags(xml: str) -> str:
    """A store may hold units that name a locale, such as `pt_BR`, which other tools refuse."""
    return _LOCALE.sub(lambda found: found[1] + as_language_tag(found[2]), xml)


def _root(roots: list[Element], source_lang: str) -> Element:
    """One header with the notes and properties of all. Where their attributes differ, the first file's hold."""
    root = Element("tmx")
    header = SubElement(root, "header", creationtool="dynfact", creationtoolversion=__version__, segtype="sentence")
    header.attrib.update({"o-tmf": "dynfact", "adminlang": "en", "srclang": source_lang, "datatype": "plaintext"})
    for earlier in reversed(roots):
        root.attrib.update(earlier.attrib)
        for own in earlier.findall("header"):
            header.attrib.update(own.attrib)
    root.set("version", "1.4")
    children = {tostring(child).strip(): child for earlier in roots for child in earlier.findall("header/*")}
    header.extend(children.values())
    return root
