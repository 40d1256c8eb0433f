"""Making codes of `<sup>`, `<sub>` and ruby annotations, so that they are no part of the word that they touch."""

from collections.abc import Callable

from dynfact.formats.html.elements import ANNOTATIONS
from dynfact.formats.html.inner_text import code_of
from dynfact.formats.superscripts import formula_around, is_ordinal_ending, is_prose
from dynfact.text.markup import Code, Parts, merged, partners, plain_text

LINKS = {"a", "link"}
"""The names of a link's codes in HTML and in Markdown."""


def with_raised_text_as_codes(parts: Parts, escape: Callable[[str], str]) -> list[str | Code]:
    """A note's mark takes no room in the sentence, and a formula is one word of it."""
    parts = with_annotations_at_the_end(merged(parts))
    closers = partners(part for part in parts if isinstance(part, Code))
    places = {part: index for index, part in enumerate(parts) if isinstance(part, Code)}
    result: list[str | Code] = []
    index = 0
    while index < len(parts):
        part = parts[index]
        before = result[-1] if result and isinstance(result[-1], str) else ""
        end = places[closers[part]] + 1 if isinstance(part, Code) and part in closers else index
        if end == index or not _is_raised(parts[index:end], before):
            result.append(part)
            index += 1
            continue
        element = [escape(it) if isinstance(it, str) else it for it in parts[index:end]]
        after = following if end < len(parts) and isinstance(following := parts[end], str) else ""
        left, right = _formula_around(parts[index:end], before, after)
        if left:
            result[-1:] = filter(None, [before.removesuffix(left)])
        if right:
            parts[end] = after.removeprefix(right)
        while result and result[-1] == "":
            result.pop()
        touches_formula = bool(result) and isinstance(result[-1], Code) and result[-1].name == "formula"
        if left or right or touches_formula:
            earlier = [result.pop()] if touches_formula else []
            result.append(code_of([*earlier, left, *element, right], "word", "formula"))
        else:
            result.append(code_of(element, "mark"))
        index = end
    return merged(result)


def _names(element: Parts) -> set[str]:
    return {part.name for part in element if isinstance(part, Code)}


def _is_raised(element: Parts, before: str) -> bool:
    first, second = element[:2]
    assert isinstance(first, Code)
    if first.name in LINKS:
        inner_last = element[-2]
        holds_only_sup = all(isinstance(it, Code) and it.name == "sup" for it in (second, inner_last))
        touches_word = bool(before[-1:].strip()) and before[-1] not in "([/"
        return holds_only_sup or (touches_word and not any(map(str.isalpha, plain_text(element))))
    if first.name not in ("sup", "sub"):
        return False
    text = plain_text(element)
    return not (is_prose(text) or (is_ordinal_ending(before, text) and not _names(element) & LINKS))


def _formula_around(element: Parts, before: str, after: str) -> tuple[str, str]:
    names = _names(element)
    return ("", "") if names & LINKS else formula_around(before, plain_text(element), after, "sub" in names)


def with_annotations_at_the_end(parts: Parts) -> list[str | Code]:
    """Ruby annotations join their element's end tag, so that they stay with the translation of its text."""
    result: list[str | Code] = []
    waiting: list[Code] = []
    for part in parts:
        if isinstance(part, Code) and part.name in ANNOTATIONS:
            waiting.append(part)
        elif isinstance(part, Code) and (part.kind, part.name) == ("close", "ruby"):
            result.append(code_of([*waiting, part], "close", "ruby"))
            waiting = []
        else:
            result.append(part)
    return merged([*result, *waiting])
