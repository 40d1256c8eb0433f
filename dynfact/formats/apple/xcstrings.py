"""Xcode's string catalogues, which hold all languages. Each string gains the target language, marked for review."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dynfact.formats.catalogues.bundles import Container, Scalar
from dynfact.formats.catalogues.catalogue import Catalogue, check_size
from dynfact.formats.catalogues.placeholders import apple_dialect
from dynfact.formats.catalogues.plurals import counted_forms
from dynfact.formats.document import Builder
from dynfact.formats.json import parse_tree
from dynfact.formats.registry import register
from dynfact.languages.codes import as_language_tag, is_same_language, region_of
from dynfact.languages.plurals import plural_rule
from dynfact.text.markup import Parts, spell
from dynfact.text.stand_ins import Spoken

Node = dict[str, Any]
"""A string in one language, or a part of it: a `stringUnit` or a `stringSet`, `variations` and `substitutions`."""

_TEXTS = {"stringUnit": "value", "stringSet": "values"}
_LAYOUT = re.compile(r'\s*\{(?:\s*\n(?P<indent>[ \t]*)|\s*)"\w+"(?P<colon> ?: ?)')


@dataclass(frozen=True)
class _Wanted:
    """Stands in a node for a text that is yet to be translated."""

    key: str
    source: str
    count: Spoken | None
    draft: str | None


@register("xcstrings", ".xcstrings", bilingual=True)
def read(builder: Builder) -> None:
    (root,) = parse_tree(builder, counts_strings=False).current.children
    content, places = json.loads(builder.text, parse_int=lambda digits: int(digits[:20])), _members(root)
    if "strings" not in places or not isinstance(content.get("sourceLanguage"), str):
        raise builder.error(0, "not a string catalogue: it needs a sourceLanguage and strings")
    if not is_same_language(content["sourceLanguage"], builder.options.source_lang):
        cause = f"its source language is {content['sourceLanguage']}, not {builder.options.source_lang}"
        raise builder.error(places["sourceLanguage"][0].start, cause)
    strings = _members(places["strings"][1])
    check_size(builder, 0, len(strings))
    reader, builder.marks_drafts = _Reader(Catalogue(builder), content["sourceLanguage"]), True
    for key, (name, place) in sorted(strings.items(), key=lambda it: it[1][0].start):
        try:
            reader.add(key, content["strings"][key], place)
        except (AttributeError, TypeError, KeyError) as error:  # a value is of another type than Xcode writes there
            raise builder.error(name.start, f"not a valid string catalogue: {key!r:.60} is malformed") from error


def _members(node: Scalar | Container) -> dict[str, tuple[Scalar, Scalar | Container]]:
    return {key.text or "": (key, value) for key, value in node.members()} if isinstance(node, Container) else {}


def _texts_of(unit: Node) -> list[str]:
    """Empty for one that only waits for its translation."""
    texts = unit.get("values") or [unit.get("value", "")]
    return texts if "".join(texts) else []


def _is_approved(unit: Node) -> bool:
    return unit.get("state", "translated") == "translated"


def _branches(node: Node) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Each with the names that lead to it."""
    for name, branch in node.get("substitutions", {}).items():
        yield ("substitutions", name), branch
    for kind, branches in node.get("variations", {}).items():
        yield from ((("variations", kind, name), branch) for name, branch in branches.items())


def _units(key: str, node: Node) -> Iterator[tuple[str, Node]]:
    yield from ((key, node[kind]) for kind in _TEXTS if kind in node)
    for path, branch in _branches(node):
        yield from _units(f"{key}[{path[-1]}]", branch)


def _keyed(key: str, texts: list[str]) -> list[tuple[str, str]]:
    return [(f"{key}[{index}]" if index else key, text) for index, text in enumerate(texts)]


class _Reader:
    def __init__(self, catalogue: Catalogue, source_lang: str) -> None:
        self._catalogue, self._builder, self._options = catalogue, catalogue.builder, catalogue.builder.options
        self._source_lang, self._target_lang = source_lang, as_language_tag(self._options.target_lang)
        layout = _LAYOUT.match(self._builder.text)
        self._indent, self._colon = (layout["indent"], layout["colon"]) if layout else ("  ", " : ")
        self._place, self._is_changed = 0, False

    def add(self, key: str, entry: Node, place: Any) -> None:
        if entry.get("shouldTranslate") is False:
            return
        languages, members = entry.get("localizations", {}), _members(place)
        language = min(filter(self._is_target, languages), key=lambda tag: tag != self._target_lang, default=None)
        old, self._place, self._is_changed = languages.get(language, {}), place.start, False
        if not self._catalogue.is_source:
            self._add_translations(key, old)
            return
        new = self._merged(key, languages.get(self._source_lang) or {"stringUnit": {"value": key}}, old)
        if not self._is_changed:
            return
        if language:
            replaced = _members(members["localizations"][1])[language][1]
            self._builder.replace(replaced.start, replaced.end, "")
            self._place = replaced.end
            self._write(new, 4)
        elif "localizations" in members:
            self._insert(members["localizations"][1], self._target_lang, new, 4)
        else:
            self._insert(place, "localizations", {self._target_lang: new}, 3)

    def _is_target(self, tag: str) -> bool:
        return is_same_language(tag, self._target_lang) and region_of(tag) == region_of(self._target_lang)

    def _add_translations(self, key: str, node: Node) -> None:
        """One that needs review can be scored, but is no reference."""
        for name, unit in _units(key, node):
            is_usable = self._options.side == "hypothesis" or _is_approved(unit)
            for own, text in _keyed(name, _texts_of(unit)):
                self._catalogue.keep(own, self._place, [text if is_usable else ""])

    def _merged(self, key: str, source: Node, old: Node, count: Spoken | None = None) -> Node:
        """The old translation with what it lacks. One that a person has given another shape stays as it is."""
        has_text = any(_texts_of(unit) for _, unit in _units(key, old))
        if has_text and _shape(old) != _shape(source):
            for name, unit in _units(key, source):
                self._catalogue.keep(name, self._place, _texts_of(unit)[:1])
            return old
        old = old if has_text else {}
        new = {name: it for name, it in (old or source).items() if name not in ("substitutions", "variations")}
        for kind in _TEXTS.keys() & source.keys():
            new[kind] = self._unit(key, _texts_of(source[kind]), kind, old.get(kind, {}), count)
        olds, sources = dict(_branches(old)), self._sources(source)
        for path in sorted({*olds, *sources}):
            parent = new
            for name in path[:-1]:
                parent = parent.setdefault(name, {})
            own, own_count = sources.get(path, ({}, None))
            parent[path[-1]] = self._merged(f"{key}[{path[-1]}]", own, olds.get(path, {}), own_count)
        return new

    def _sources(self, source: Node) -> dict[tuple[str, ...], tuple[Node, Spoken | None]]:
        """What each branch of the translation is made from. A plural has the forms of the target language."""
        branches = dict(_branches(source))
        plural = source.get("variations", {}).get("plural", {})
        if "other" not in plural:
            return {path: (branch, None) for path, branch in branches.items()}
        texts = {name: form.get("stringUnit", {}).get("value", "") for name, form in plural.items()}
        forms = counted_forms(texts, *map(plural_rule, self._catalogue.pair))
        return {path: (branch, None) for path, branch in branches.items() if path[:2] != ("variations", "plural")} | {
            ("variations", "plural", name): (plural[form.source], count) for name, (form, count) in forms.items()
        }

    def _unit(self, key: str, sources: list[str], kind: str, old: Node, count: Spoken | None) -> Node:
        texts, keyed = _texts_of(old), _keyed(key, sources)
        is_draft = self._options.opens_drafts and not _is_approved(old) and len(texts) == len(sources)
        if not sources:
            return old or {"state": "translated", _TEXTS[kind]: "" if kind == "stringUnit" else []}
        if texts and not is_draft and not (old.get("state") == "new" and texts == sources):
            for name, source in keyed:
                self._catalogue.keep(name, self._place, [source])
            if _is_approved(old) and kind == "stringUnit" and not key.endswith("]"):
                self._builder.translated.append((sources[0], texts[0]))
            return old
        self._is_changed = True
        drafts = texts if is_draft and texts != sources else [None] * len(keyed)
        wanted = [_Wanted(name, source, count, draft) for (name, source), draft in zip(keyed, drafts, strict=True)]
        state = "translated" if all(it.key in self._options.confirmed for it in wanted) else "needs_review"
        return old | {"state": state, _TEXTS[kind]: wanted[0] if kind == "stringUnit" else wanted}

    # Writing, in the file's own layout and in Xcode's order, so that Xcode's next save changes nothing.

    def _insert(self, mapping: Any, name: str, value: Node, depth: int) -> None:
        members = list(mapping.members())
        earlier = [own for key, own in members if key.text < name]
        self._place = earlier[-1].end if earlier else mapping.start + 1
        self._put("," * bool(earlier) + self._line(depth) + _quoted(name) + self._colon)
        self._write(value, depth)
        if not members:
            self._builder.replace(self._place, mapping.end - 1, self._line(depth - 1))
        elif not earlier:
            self._put(",")

    def _write(self, value: Any, depth: int) -> None:
        if isinstance(value, _Wanted):
            span, dialect = (self._place, self._place), apple_dialect(value.source)
            self._catalogue.add(value.key, span, [value.source], _spelt, dialect, value.count, False, value.draft)
        elif value and isinstance(value, dict | list):
            is_mapping = isinstance(value, dict)
            for index, item in enumerate(sorted(value) if is_mapping else value):
                name = _quoted(item) + self._colon if is_mapping else ""
                self._put(("," if index else "[{"[is_mapping]) + self._line(depth + 1) + name)
                self._write(value[item] if is_mapping else item, depth + 1)
            self._put(self._line(depth) + "]}"[is_mapping])
        else:
            self._put(_quoted(value))

    def _line(self, depth: int) -> str:
        return "" if self._indent is None else "\n" + self._indent * depth

    def _put(self, text: str) -> None:
        self._builder.replace(self._place, self._place, text)


def _shape(node: Node) -> set[str]:
    return {*node.keys() & {*_TEXTS}, *node.get("substitutions", {}), *node.get("variations", {})}


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _spelt(parts: Parts) -> str:
    return _quoted(spell(parts))
