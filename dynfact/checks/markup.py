"""The placeholders and tags that a person's translation has lost or added."""

import re
from collections import Counter
from collections.abc import Iterator

from dynfact.formats.catalogues.placeholders import missing_placeholders
from dynfact.text.markup import Code, Parts, partners, spell
from dynfact.text.spans import protected_spans, tag_code

Difference = tuple[list[str], list[str]]
"""What only the source has, and what only the translation has."""

_IN_TURN = re.compile(r"%[-+#0']*\d*(?:\.\d+)?(?:hh|ll|[hlLqjzt])?([sdiufxXcg@])(?![a-z]{2})")
_VARIABLE = re.compile(r"\$(?:[a-z_]\w+|[A-Z_]{2,}\$|\([\w.]+\))")


def wrong_placeholders(source: Parts, translation: Parts, is_plural_form: bool = False) -> Difference:
    """One form of a plural may spell out its count, or have one where its source spells it out."""
    ours, theirs = spell(source), spell(translation)
    lost, added = missing_placeholders(source, translation), missing_placeholders(translation, source)
    variables = set(_VARIABLE.findall(ours))
    lost += sorted(variables - set(_VARIABLE.findall(theirs)))
    if is_plural_form and len(lost) + len(added) == 1 and re.search(r"%l*[diu]|count|\{n\}", [*lost, *added][0]):
        return [], []
    in_turn = [list(_IN_TURN.finditer(text.replace("%%", ""))) for text in (ours, theirs)]
    kinds = [[found[1] for found in own] for own in in_turn]
    if not (lost or added) and kinds[0] != kinds[1] and sorted(kinds[0]) == sorted(kinds[1]):
        return [found[0] for found in in_turn[0]], [found[0] for found in in_turn[1]]  # they get each other's values
    return lost, added


def wrong_tags(source: Parts, translation: Parts) -> Difference:
    """Tags may move, and their attributes may be translated. Markdown's emphasis is the translator's to choose."""
    ours, theirs = list(_tags(source)), list(_tags(translation))
    lost, added = _beyond(ours, theirs), _beyond(theirs, ours)
    if not (lost or added) and len(partners(theirs)) < len(partners(ours)):  # they overlap, or close before they open
        return [code.raw for code in ours], [code.raw for code in theirs]
    return lost, added


def _tags(parts: Parts) -> Iterator[Code]:
    text = spell(parts).lower()
    for part in parts:
        if isinstance(part, Code):
            if part.raw.startswith(("<", "[", "]", "![", "`")):
                yield part
            continue
        for (start, end), kind in protected_spans(part) if "<" in part else ():
            # A tag that is never closed is being talked about, as in `<file name>`.
            if kind == "tag" and ((code := tag_code(part[start:end])).kind != "open" or f"</{code.name}>" in text):
                yield code


def _identity(code: Code) -> tuple[str, str]:
    if code.raw.startswith("`"):
        return code.kind, " ".join(code.raw.strip("`").split())
    element = re.match(r"</?([\w:.-]+)", code.raw)
    number = re.search(r"""\sid=["']([^"']*)""", code.raw) if code.name in ("g", "pc") or code.name[:1] == "#" else None
    return code.kind, (element[1].lower() if element else "link") + (f" {number[1]}" if number else "")


def _beyond(codes: list[Code], others: list[Code]) -> list[str]:
    left = Counter(map(_identity, others))
    spare = []
    for code in codes:
        left[identity := _identity(code)] -= 1
        spare += [code.raw] * (left[identity] < 0)
    return spare
