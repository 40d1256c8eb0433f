"""ICU messages: rewriting each branch as a whole sentence, reading the result as a segment, and writing it back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate

from dynfact.formats.catalogues.icu_syntax import (
    PLURALS,
    Argument,
    Branch,
    Choice,
    Item,
    MalformedError,
    Variable,
    has_choice,
    is_icu,
    parse,
    quoted,
)
from dynfact.formats.catalogues.plurals import Form, target_forms
from dynfact.languages.codes import LanguagePair
from dynfact.languages.plurals import CATEGORIES, plural_rule
from dynfact.limits import MAX_NESTING
from dynfact.text.markup import Code, Parts, merged
from dynfact.text.sentences import sentence_starts


@dataclass(frozen=True)
class IcuMessage:
    parts: Parts
    """What is translated. It is empty if the message must be left as it is."""
    flags: tuple[str, ...] = ()
    has_new_categories: bool = False
    made: frozenset[Code] = field(default_factory=frozenset)
    """The codes that were text."""
    doubles_apostrophes: bool = False

    def written(self, translation: Parts) -> Parts:
        parts: list[str | Code] = []
        kind = ""
        for part in merged(translation):
            if isinstance(part, str):
                parts.append(quoted(part, kind, self.doubles_apostrophes))
            else:
                parts.append(part.raw if part in self.made else part)
                kind = part.name if isinstance(part, _Syntax) else kind
        return merged(parts)


def read_icu(parts: Parts, pair: LanguagePair) -> IcuMessage | None:
    """None if the segment is not such a message."""
    text = "".join(part for part in parts if isinstance(part, str))
    if not is_icu(text):
        return None
    try:
        items = parse(parts)
    except MalformedError:
        return IcuMessage([], ("bad-message",)) if has_choice(text) else None
    is_java = re.search(r"\{\d+[,}]", text) is not None and "'" not in text
    most_branches = _MAX_BRANCHES + len(CATEGORIES) * text.count("{")
    for moves_text, flags in [(True, ()), (False, ("fragments",))]:
        rewriter = _Rewriter(pair, moves_text, most_branches)
        try:
            rewritten = merged(rewriter.message(items))
        except _TooIntricateError:
            continue
        made = frozenset(part for part in rewritten if isinstance(part, Code)).difference(parts)
        return IcuMessage(rewritten, flags, rewriter.has_new_categories, made, is_java or "''" in text)
    return IcuMessage([], ("bad-message",))


# Rewriting an ICU message so that each branch is a whole sentence, in the target language's plural categories.

_MAX_BRANCHES = 500
"""That one message may grow by. Each further choice in a sentence multiplies them."""
_MOST_MOVED = 1000  # words and spaces


class _TooIntricateError(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Syntax(Code):
    """What stands between the branches. Its `name` is the kind of choice that the text after it is in."""


@dataclass(frozen=True)
class _Place:
    """What is settled inside a branch."""

    within: Variable | None = None
    forms: dict[Variable, Form] = field(default_factory=dict)
    taken: dict[tuple[Variable, frozenset[str]], str] = field(default_factory=dict)
    """The selector, for each choice that has been made."""


class _Rewriter:
    """With `moves_text`, what stands around a choice in its sentence is moved into each of its branches."""

    def __init__(self, pair: LanguagePair, moves_text: bool, most_branches: int) -> None:
        self._pair, self._moves_text, self._branches_left = pair, moves_text, most_branches
        self.has_new_categories = False

    def message(self, items: list[Item]) -> list[str | Code]:
        return [part for sentence in _sentences(items, self._pair[0]) for part in self._rewrite(sentence, _Place())]

    def _rewrite(self, items: list[Item], place: _Place) -> Iterator[str | Code]:
        items = list(_without_settled_choices(items, place))
        choices = [item for item in items if isinstance(item, Choice)]
        if not (choices and self._moves_text and sum(map(_is_wording, items)) > 1):
            for item in items:
                yield from self._choice(item, [], [], place) if isinstance(item, Choice) else [_leaf(item, place)]
            return
        # A `#` keeps its meaning only in the innermost choice, and with an offset it has no other spelling.
        choice = min(choices, key=lambda it: (it.variable.kind in PLURALS, it.variable.offset))
        start, index, end = _margin(items), items.index(choice), len(items) - _margin(items[::-1])
        yield from map(str, items[:start])
        yield from self._choice(choice, items[start:index], items[index + 1 : end], place)
        yield from map(str, items[end:])

    def _choice(self, choice: Choice, before: list[Item], after: list[Item], place: _Place) -> Iterator[str | Code]:
        variable = choice.variable
        if len(place.taken) >= MAX_NESTING or len(before) + len(after) > _MOST_MOVED:
            raise _TooIntricateError
        if variable.kind == "choice" and _has_tag([*before, *after]):  # Java would read its `<` as a limit
            raise _TooIntricateError
        yield _Syntax(choice.opening, "break")
        for branch, form in self._branches(choice):
            self._branches_left -= 1
            if self._branches_left < 0:
                raise _TooIntricateError
            inner = _Place(variable, place.forms | {variable: form}, place.taken | {_question(choice): form.source})
            yield _Syntax(branch.opening, "break", variable.kind)
            yield from self._rewrite([*before, *branch.items, *after], inner)
            yield _Syntax(branch.closing, "break")
        yield _Syntax(choice.closing, "break", place.within.kind if place.within else "")

    def _branches(self, choice: Choice) -> list[tuple[Branch, Form]]:
        """The branches that stay keep their order, and new ones stand before `other`."""
        variable = choice.variable
        if variable.kind not in PLURALS:
            return [(branch, Form(branch.selector, _answer(choice, branch))) for branch in choice.branches]
        given = {branch.selector: branch for branch in choice.branches}
        exact = {selector: float(selector[1:]) - variable.offset for selector in given if selector.startswith("=")}
        shows_count = {name: _shows_count(given[name].items, variable) for name in given if name not in exact}
        is_ordinal = variable.kind == "selectordinal"
        source_rule, target_rule = (plural_rule(language, is_ordinal) for language in self._pair)
        forms = {form.name: form for form in target_forms(shows_count, source_rule, target_rule, exact.values())}
        forms |= {name: Form(name, name, (f"{number:g}",) if number >= 0 else ()) for name, number in exact.items()}
        self.has_new_categories |= forms.keys() != given.keys()
        new = [name for name in forms if name not in given]
        branches = []
        for selector, branch in given.items():
            for name in [*new, selector] if selector == "other" else [selector] if selector in forms else []:
                form, opening = forms[name], branch.opening.replace(selector, name)
                form = replace(form, needs_example=form.needs_example or is_ordinal)
                branches.append((replace(given[form.source], opening=opening), form))
        return branches


def _question(choice: Choice) -> tuple[Variable, frozenset[str]]:
    return choice.variable, frozenset(_answer(choice, branch) for branch in choice.branches)


def _answer(choice: Choice, branch: Branch) -> str:
    """Java's `1#` and `1<` have the same selector."""
    return branch.opening if choice.variable.kind == "choice" else branch.selector


def _without_settled_choices(items: list[Item], place: _Place) -> Iterator[Item]:
    """In "{n: is|are} {n: a file|files}", the first choice makes the second."""
    for item in items:
        if isinstance(item, Choice) and (answer := place.taken.get(_question(item))):
            branch = next(branch for branch in item.branches if _answer(item, branch) == answer)
            yield from _without_settled_choices(branch.items, place)
        else:
            yield item


def _leaf(item: str | Code | Argument, place: _Place) -> str | Code:
    if not isinstance(item, Argument):
        return item
    raw = item.raw
    if item.counts and place.within not in (item.within, item.counts):
        if item.counts.offset:
            raise _TooIntricateError
        raw = f"{{{item.name}, number}}"
    forms = [form for variable, form in place.forms.items() if _is_count(item, variable)]
    return forms[-1].count(raw) if forms else Code(raw)


def _is_count(argument: Argument, variable: Variable) -> bool:
    if argument.counts:
        return argument.counts == variable
    return variable.kind in PLURALS and argument.name == variable.name and not variable.offset


def _shows_count(items: list[Item], variable: Variable) -> bool:
    branches = [branch for item in items if isinstance(item, Choice) for branch in item.branches]
    is_here = any(isinstance(item, Argument) and _is_count(item, variable) for item in items)
    return is_here or any(_shows_count(branch.items, variable) for branch in branches)


def _is_wording(item: Item) -> bool:
    if isinstance(item, str):
        return any(map(str.isalnum, item))
    return not isinstance(item, Code) or item.kind == "word"


def _has_tag(items: list[Item]) -> bool:
    return any("<" in item if isinstance(item, str) else isinstance(item, Code) and item.name for item in items)


def _margin(items: list[Item]) -> int:
    """How many items at the start are only space."""
    return next(index for index, item in enumerate(items) if not (isinstance(item, str) and item.isspace()))


def _sentences(items: list[Item], language: str) -> list[list[Item]]:
    """A tag must close in the branch where it opens, so a message with tags stays in one piece."""
    items = [it for item in items for it in (re.findall(r"\s+|\S+", item) if isinstance(item, str) else [item])]
    if _has_tag(items):
        return [items]
    texts = list(map(_outline, items))
    starts = set(sentence_starts("".join(texts), language))
    sentences: list[list[Item]] = [[]]
    for item, offset in zip(items, accumulate(map(len, texts), initial=0), strict=False):
        if offset in starts or (isinstance(item, str) and "\n" in item):
            sentences.append([])
        sentences[-1].append(item)
    return sentences


def _outline(item: Item) -> str:
    """What the splitter of sentences reads in the place of an item."""
    if isinstance(item, Choice):
        ends = [branch.items[-1] if branch.items else "" for branch in item.branches]
        return "Word." if all(isinstance(end, str) and end.endswith((*".!?。",)) for end in ends) else "Word"
    return item if isinstance(item, str) else "Word"
