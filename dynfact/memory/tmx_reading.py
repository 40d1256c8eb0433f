"""Reading TMX unit by unit, so that a large file needs little memory and a bad unit spoils no other."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from dynfact.documents.limits import MAX_CORPUS_BYTES
from dynfact.documents.markup import spell
from dynfact.documents.text import read_chunks
from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair, region_of
from dynfact.memory.entry import Entry
from dynfact.memory.tmx_units import choose_languages, entry_of, parse_element, variants_of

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

    def __iter__(self) -> Iterator[tuple[str, Entry | str]]:
        """Each unit's place, and its entry or what is wrong with it."""
        languages: set[str] = set()
        held: list[tuple[str, Entry | str]] | None = []  # a file in other languages gets one message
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

    def _entries(self, languages: set[str]) -> Iterator[tuple[int, Entry | str]]:
        """For `pt-BR`, the units in another Portuguese take a second pass, to fill in what the file lacks."""
        region, has_others = region_of(self._pair[1]), False
        sources: set[int] = set()  # hashed, since there may be millions
        for line, xml in self._units():
            entry, language = self._entry(xml, languages)
            if region and isinstance(entry, Entry):
                if region_of(language) != region:
                    has_others = True
                    continue
                if spell(entry.target).strip():
                    sources.add(hash(spell(entry.source)))
            yield line, entry
        for line, xml in self._units() if has_others else []:
            entry, language = self._entry(xml, languages)
            if isinstance(entry, Entry) and region_of(language) != region:
                is_needed = hash(spell(entry.source)) not in sources
                yield line, entry if is_needed else f"is in {language}, where another is in {self._pair[1]}"

    def _entry(self, xml: str, languages: set[str]) -> tuple[Entry | str, str]:
        """With the tag of its translation. The tags of a unit in other languages are added to `languages`."""
        try:
            unit = parse_element(xml)
        except expat.ExpatError as error:
            return f"is not valid XML ({expat.errors.messages[error.code]})", ""
        except UnicodeError:
            return "is not in the file's encoding", ""
        variants = variants_of(unit)
        if not (chosen := choose_languages(tuple(variants), self._pair)):
            languages.update(language.lower() for language in variants)
            return f"is not in both {self._pair[0]} and {self._pair[1]}", ""
        return entry_of(xml, unit, [variants[language] for language in chosen], self._pair), chosen[1]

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
