"""Trees of strings, as JSON and YAML hold them: which values are translated, and which keys are plural forms."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from dynfact.formats.catalogues.catalogue import Catalogue, check_size
from dynfact.formats.catalogues.plurals import counted_forms
from dynfact.formats.document import Builder
from dynfact.languages.codes import LanguagePair, is_language_code, primary_language
from dynfact.languages.plurals import CATEGORIES, gettext_formula, gettext_rule, plural_rule
from dynfact.limits import MAX_NESTING
from dynfact.text.markup import spell
from dynfact.text.stand_ins import Spoken

# Plural forms as keys: `one` and `other` in Rails, `files_one` and `files_other` in i18next.

_FORM = re.compile(rf"(.*[_.]|)({'|'.join(CATEGORIES)})", re.DOTALL)
_COUNT = re.compile(r"\{\s*count\b")


@dataclass(frozen=True)
class _PluralKey:
    name: str
    source: str
    """The key whose text it is translated from."""
    count: Spoken | None


def _plural_keys(texts: Mapping[str, str], keys: Collection[str], pair: LanguagePair) -> dict[str, list[_PluralKey]]:
    """For each plural form among the `keys` of a mapping, those that take its place in the translation."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    result: dict[str, list[_PluralKey]] = {}
    for key, text in texts.items():
        if form := _FORM.fullmatch(key):
            groups[form[1]][form[2]] = text
        elif key.endswith("_plural") and key.removesuffix("_plural") in texts:
            result |= _numbered_keys(key.removesuffix("_plural"), texts, pair)
    for stem, group in groups.items():
        is_whole = all(name in group for name in CATEGORIES if stem + name in keys)
        if is_whole and "other" in group and (stem or len(group) == len(keys)):
            result |= _category_keys(stem, group, pair)
    return result


def _category_keys(stem: str, group: Mapping[str, str], pair: LanguagePair) -> dict[str, list[_PluralKey]]:
    source_rule, target_rule = (plural_rule(language, stem.endswith("_ordinal_")) for language in pair)
    # Neither `gender_other` nor `step_one`, `step_two` and `step_other` are plurals.
    has_only_forms = len(group) > 1 and group.keys() <= {"zero", *source_rule}
    if not (has_only_forms or _COUNT.search(group["other"])):
        return {}
    forms = counted_forms(group, source_rule, target_rule)
    keys = {name: _PluralKey(stem + name, stem + form.source, count) for name, (form, count) in forms.items()}
    result = {stem + name: [keys[name]] if name in keys else [] for name in group}
    result[stem + "other"][:0] = [key for name, key in keys.items() if name not in group]
    return result


def _numbered_keys(stem: str, texts: Mapping[str, str], pair: LanguagePair) -> dict[str, list[_PluralKey]]:
    """Before version 21, i18next had `files` and `files_plural`, or `files_0` and so on for other languages."""
    sources = {"one": stem, "other": f"{stem}_plural"}
    rule = gettext_rule(gettext_formula(pair[1]))
    assert rule is not None
    forms = counted_forms({name: texts[key] for name, key in sources.items()}, plural_rule("en"), rule)
    names = list(sources.values()) if len(forms) == 2 else [f"{stem}_{index}" for index in forms]
    keys = [
        _PluralKey(name, sources[form.source], count) for name, (form, count) in zip(names, forms.values(), strict=True)
    ]
    return {stem: keys[:1], sources["other"]: keys[1:]}


# The tree, and which of its values are translated.

_GAP = re.compile(r"\s*,?\s*")
_FORMATJS_NOTES = {"id", "description", "meaning", "comment", "context", "file"}


@dataclass(slots=True)
class Scalar:
    start: int
    end: int
    text: str | None = None
    """None if it is not a string."""
    write: Callable[[str], str] = str
    is_referred_to: bool = False
    """True if it has a YAML anchor, and so can be neither copied nor removed."""


@dataclass(slots=True)
class Container:
    is_mapping: bool
    has_commas: bool = True
    children: list["Scalar | Container"] = field(default_factory=list)
    """In a mapping, keys and values by turns."""
    start: int = 0
    end: int = 0

    def members(self) -> Iterator[tuple[Scalar, "Scalar | Container"]]:
        for key, value in zip(self.children[::2], self.children[1::2], strict=True) if self.is_mapping else ():
            if isinstance(key, Scalar):
                yield key, value


class Tree:
    """A file's tree of strings, which its reader builds node by node."""

    def __init__(self, builder: Builder, counts_strings: bool = True) -> None:
        self._builder, self._counts_strings, self._strings = builder, counts_strings, 0
        self._stack = [Container(is_mapping=False)]

    @property
    def current(self) -> Container:
        return self._stack[-1]

    def add(self, scalar: Scalar) -> None:
        is_key = self.current.is_mapping and len(self.current.children) % 2 == 0
        self._strings += self._counts_strings and not is_key
        check_size(self._builder, scalar.start, self._strings)
        self.current.children.append(scalar)

    def open(self, place: int, collection: Container) -> None:
        if len(self._stack) > MAX_NESTING:
            raise self._builder.error(place, f"values are nested more than {MAX_NESTING} deep")
        collection.start = place
        self.current.children.append(collection)
        self._stack.append(collection)

    def close(self, end: int) -> None:
        self._stack.pop().end = end

    def add_segments(self) -> None:
        bundle = _Bundle(Catalogue(self._builder))
        for root in self._stack[0].children:
            bundle.add_root(root)


class _Bundle:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._builder = catalogue, catalogue.builder
        self._is_for_chrome = False

    def add_root(self, root: Scalar | Container) -> None:
        members = list(root.members()) if isinstance(root, Container) else []
        is_named_for_chrome = self._builder.options.path.name == "messages.json"
        self._is_for_chrome = is_named_for_chrome and all("message" in _keys(value) for _, value in members)
        is_by_language = all(is_language_code(key.text or "") and isinstance(it, Container) for key, it in members)
        if is_by_language and any(self._is_own_language(key) for key, _ in members):
            if len(members) > 1:
                raise self._builder.error(members[1][0].start, "it holds several languages: give each its own file")
            # Rails takes a file's language from its only key.
            key, root = members[0]
            self._set_language(key, self._catalogue.pair[1].replace("_", "-"))
        self._add("", root)

    def _is_own_language(self, key: Scalar) -> bool:
        return primary_language(key.text or "") == primary_language(self._builder.options.language)

    def _set_language(self, scalar: Scalar, language: str) -> None:
        if scalar.text != language:
            self._builder.replace(scalar.start, scalar.end, scalar.write(language))

    def _add(self, path: str, node: Scalar | Container) -> None:
        if isinstance(node, Scalar):
            self._add_string(path, node, node)
        elif node.is_mapping:
            self._add_members(path, node)
        else:
            for index, child in enumerate(node.children):
                self._add(f"{path}[{index}]", child)

    def _add_string(self, path: str, place: Scalar, source: Scalar, count: Spoken | None = None) -> None:
        if source.text is not None:
            span, in_place = (place.start, place.end), place is source
            self._catalogue.add(
                path, span, [source.text], lambda parts: place.write(spell(parts)), count=count, in_place=in_place
            )

    def _add_members(self, path: str, mapping: Container) -> None:
        members, keys = list(mapping.members()), _keys(mapping)
        strings = {
            key.text: value
            for key, value in members
            if key.text and isinstance(value, Scalar) and value.text is not None
            if not (key.is_referred_to or value.is_referred_to)
        }
        texts = {name: value.text or "" for name, value in strings.items()}
        plurals = _plural_keys(texts, keys, self._catalogue.pair) if self._catalogue.is_source else {}
        has_kept_one = False
        for key, value in members:
            name = key.text or self._builder.text[key.start : key.end]
            if name in plurals and isinstance(value, Scalar):
                if plurals[name]:
                    self._add_forms(path, mapping, key, value, plurals[name], strings)
                else:
                    self._remove(key, value, is_first=not has_kept_one)
                    continue
            elif name == "@@locale" and isinstance(value, Scalar):
                self._set_language(value, self._catalogue.pair[1].replace("-", "_"))
            elif not self._is_note(path, name, value, keys):
                self._add(f"{path}/{name}", value)
            has_kept_one = True

    def _is_note(self, path: str, name: str, value: Scalar | Container, siblings: set[str]) -> bool:
        """What ARB, FormatJS and Chrome say about a message, and what a JSON file says about itself."""
        if "defaultMessage" in siblings:
            return name in _FORMATJS_NOTES
        if self._is_for_chrome and path:
            return name != "message"
        is_arb_note = name.startswith("@@") or isinstance(value, Container) or name[1:] in siblings
        return name == "$schema" or (name.startswith("@") and not path and is_arb_note)

    def _add_forms(
        self,
        path: str,
        mapping: Container,
        key: Scalar,
        value: Scalar,
        forms: list[_PluralKey],
        strings: dict[str, Scalar],
    ) -> None:
        """The member is written once for each form."""
        builder = self._builder
        indent = builder.text[_gap_before(builder.text, key.start) : key.start].rpartition(",")[2]
        indent = "\n" + indent.rpartition("\n")[2] if "\n" in indent else indent
        if not mapping.has_commas:
            indent = "\n" + " " * (key.start - builder.text.rfind("\n", 0, key.start) - 1)
        for index, form in enumerate(forms):
            if index:
                builder.replace(value.end, value.end, "," * mapping.has_commas + indent)
                builder.rewind(key.start)
            if form.name != key.text:
                builder.replace(key.start, key.end, key.write(form.name))
            self._add_string(f"{path}/{form.name}", value, strings[form.source], form.count)

    def _remove(self, key: Scalar, value: Scalar, is_first: bool) -> None:
        """Remove a member with its comma, which follows the first member and stands before any other."""
        if is_first:
            gap = _GAP.match(self._builder.text, value.end)
            self._builder.replace(key.start, gap.end() if gap else value.end, "")
        else:
            self._builder.replace(_gap_before(self._builder.text, key.start), value.end, "")


def _keys(node: Scalar | Container) -> set[str]:
    return {key.text or "" for key, _ in node.members()} if isinstance(node, Container) else set()


def _gap_before(text: str, place: int) -> int:
    while place and text[place - 1] in ", \t\n":
        place -= 1
    return place
