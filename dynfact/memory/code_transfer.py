"""Putting a file's own codes into a memory's translation."""

from collections.abc import Callable, Hashable
from itertools import pairwise

import regex

from dynfact.memory.codes import Pairing, as_text, content_of, is_optional
from dynfact.text.markup import Code, CodedText, Parts, merged, partners
from dynfact.text.projection import Aligner, with_codes
from dynfact.text.stand_ins import Masked
from dynfact.text.words import LETTER

_STAND_IN = "\ue000{}\ue001"  # no model reads it, and no translation holds it by chance
_GAP = "\ue002"  # where a code was taken out
_GAPS = regex.compile(f"(?<! ) *+{_GAP}[ {_GAP}]*")
_LIKENESSES: list[Callable[[Code], Hashable]] = [
    lambda code: (code.kind, code.raw, code.name),
    lambda code: (code.kind, code.name) if code.name.startswith("#") and len(code.name) > 1 else code,
    lambda code: (code.kind, content_of(code).strip() or code.raw),
    lambda code: (code.kind, code.name) if code.kind != "word" else code,
]


def transfer(file: Parts, source: Parts, target: Parts, pairing: Pairing, align: Aligner) -> list[str | Code] | None:
    """`target` with the codes of `file`, or None if a word code has no sure place in it."""
    in_target = _counterparts(source, target)
    ours = {in_target[other]: code for code, other in pairing.theirs.items() if other in in_target}
    spelt = {in_target[code] for code in in_target.keys() - pairing.dropped - set(pairing.theirs.values())}
    shared = set(in_target.values())
    parts: list[str | Code] = []
    for part in target:
        if isinstance(part, str):
            parts.append(part)
        elif part in ours:
            parts.append(ours[part])
        elif part in spelt:
            parts.append(as_text(part))
        else:  # the file has nothing for it, or the translator added it
            is_wording = not (part in shared or is_optional(part))
            parts.append(content_of(part) if is_wording else _GAP + (" " if part.kind == "break" else ""))
    worded = _with_words(file, _without_gaps(parts), pairing)
    return None if worded is None else _with_tags(file, worded, align)


def _codes(parts: Parts) -> list[Code]:
    return [part for part in parts if isinstance(part, Code)]


def _counterparts(source: Parts, target: Parts) -> dict[Code, Code]:
    """By each code of an entry's source, that of its target. Codes that look alike are taken in order."""
    found: dict[Code, Code] = {}
    closers, their_closers = partners(_codes(source)), partners(_codes(target))
    left = [code for code in _codes(source) if code not in closers.values()]
    right = [code for code in _codes(target) if code not in their_closers.values()]
    for likeness in _LIKENESSES:
        groups: dict[Hashable, list[Code]] = {}
        for code in right:
            groups.setdefault((likeness(code), _link_end(code, their_closers)), []).append(code)
        for code in left:
            if group := groups.get((likeness(code), _link_end(code, closers))):
                found[code] = group.pop(0)
        taken = set(found.values())
        left, right = [code for code in left if code not in found], [code for code in right if code not in taken]
    words, their_words = ([code for code in side if code.kind == "word"] for side in (left, right))
    if len(words) == len(their_words) == 1:  # the translator has changed it, as with a localised address
        found[words[0]] = their_words[0]
    for opener, closer in closers.items():
        if found.get(opener) in their_closers:
            found[closer] = their_closers[found[opener]]
    return found


def _link_end(code: Code, closers: dict[Code, Code]) -> str:
    """Markdown links all open alike, and differ in how they close."""
    return closers[code].raw if code.raw == "[" and code in closers else ""


def _without_gaps(parts: Parts) -> list[str | Code]:
    """A code that was taken out leaves no space before a stop, and no two spaces in a row."""
    return merged(_GAPS.sub(_fill, part) if isinstance(part, str) else part for part in merged(parts))


def _fill(gap: regex.Match) -> str:
    return " " if " " in gap[0] and not gap.string.startswith((".", ","), gap.end()) else ""


def _with_words(file: Parts, parts: list[str | Code], pairing: Pairing) -> list[str | Code] | None:
    """A word code that has no place yet takes that of its text. The memory's old content never stays."""
    placed = set(_codes(parts))
    outdated = set()
    words = [code for code in _codes(file) if code.kind == "word" and code not in pairing.dropped]
    for code in sorted(words, key=lambda word: -len(content_of(word))):
        old = content_of(pairing.theirs.get(code, code)).strip()
        if old and old != content_of(code):
            outdated.add(old)
        if code in placed:
            continue
        if old and (place := _find(old, parts)):
            index, start, end = place
            text = str(parts[index])
            parts[index : index + 1] = [text[:start], code, text[end:]]
        elif not is_optional(code):
            return None
    if any(_find(old, parts) for old in outdated):
        return None
    return merged(parts)


def _find(text: str, parts: Parts) -> tuple[int, int, int] | None:
    """The first part that holds the text as whole words, and where."""
    pattern = r"\s+".join(map(regex.escape, text.split()))
    if regex.match(LETTER, text[0]):
        pattern = rf"(?<!{LETTER}){pattern}"
    if regex.match(LETTER, text[-1]):
        pattern = rf"{pattern}(?!{LETTER})"
    for index, part in enumerate(parts):
        if isinstance(part, str) and (found := regex.search(pattern, part)):
            return index, found.start(), found.end()
    return None


def _with_tags(file: Parts, parts: list[str | Code], align: Aligner) -> list[str | Code]:
    """The memory's places hold as far as they go and keep the file's nesting. The aligner gives the rest."""
    if set(_codes(parts)) == set(_codes(file)) and _nesting(parts) == _nesting(file):
        return parts
    masked, known = Masked(CodedText.of(_spaced(file)), _STAND_IN), CodedText.of(_spaced(parts))
    numbers = {code: number for number, (_, code) in enumerate(masked.original.words, start=1)}
    stand_ins = {code: _STAND_IN.format(number) for code, number in numbers.items()}
    text = "".join(part if isinstance(part, str) else stand_ins.get(part, "") for part in known.parts())
    aligned = CodedText.of(with_codes(masked, text, align))
    if aligned.text == known.text:
        places = {code: place for place, code in known.anchors}
        closers = partners(_codes(file))
        for opener, closer in closers.items():
            if opener not in places or closer not in places:
                places.pop(opener, None)
                places.pop(closer, None)
        anchors = [(places.get(code, place), code) for place, code in aligned.anchors]
        mixed = CodedText(aligned.text, aligned.words, anchors).parts()
        if _nesting(mixed) == _nesting(file):
            return _unspaced(mixed)
    return _unspaced(aligned.parts())


def _spaced(parts: Parts) -> list[str | Code]:
    """A line break parts two words, which the aligner must see as two."""
    result: list[str | Code] = []
    for part in parts:
        result += [part, " "] if isinstance(part, Code) and part.visible == " " else [part]
    return result


def _unspaced(parts: Parts) -> list[str | Code]:
    result = list(parts)
    for index, (left, right) in enumerate(pairwise(parts)):
        if isinstance(left, Code) and left.visible == " " and isinstance(right, str):
            result[index + 1] = right.lstrip(" ")
        elif isinstance(right, Code) and right.visible == " " and isinstance(left, str):
            result[index] = str(result[index]).rstrip(" ")
    return merged(result)


def _nesting(parts: Parts) -> object:
    """Which tags are partners, and the order and depth of those whose partner is in another sentence."""
    closers = partners(_codes(parts))
    closing, depth, loose = set(closers.values()), 0, []
    for code in _codes(parts):
        if code in closers:
            depth += 1
        elif code in closing:
            depth -= 1
        elif code.kind in ("open", "close"):
            loose.append((code, depth))
    return closers, loose
