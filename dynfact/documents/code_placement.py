"""Putting codes into a translation: tags go around the words that correspond to theirs."""

from itertools import accumulate

from dynfact.documents.coded_text import CodedText, Placed, by_offset
from dynfact.documents.markup import Code, partners
from dynfact.documents.projection import Aligner, Projection
from dynfact.documents.spans import Span
from dynfact.documents.stand_ins import Masked

_Places = dict[Code, int]
_PAUSES = (",", ";", ":")


def with_codes(masked: Masked, translation: str, align: Aligner) -> list[str | Code]:
    """The translation of a masked text, with all of that text's codes in it."""
    source, target = masked.original, masked.unmask(translation)[0]
    if translation == masked.text:
        return source.parts()
    if len(target.words) < len(source.words):
        target = _restore_words(source, target, align)
    return _place_anchors(source, target, align).parts()


def _restore_words(source: CodedText, target: CodedText, align: Aligner) -> CodedText:
    """Insert the word codes that the model dropped, near where they would have been."""
    present = {code for _, code in target.words}
    projection = Projection(source.text, target.text, align)
    missing = [
        (projection.point(offset, binds_left=True), code) for offset, code in source.words if code not in present
    ]
    holders = {Code("", "mark"): (offset, code) for offset, code in sorted(missing, key=by_offset)}
    parts: list[str | Code] = []
    for part in CodedText(
        target.text, target.words, [(offset, holder) for holder, (offset, _) in holders.items()]
    ).parts():
        if isinstance(part, Code) and part in holders:
            offset, code = holders[part]
            parts += [" ", code] if offset else [code, " "]
        else:
            parts.append(part)
    return CodedText.of(parts)


def _place_anchors(source: CodedText, target: CodedText, align: Aligner) -> CodedText:
    """Each anchor comes back once, and those that nested still do."""
    if not source.anchors:
        return target
    projection = Projection(source.text, target.text, align)
    origin = {code: place for place, code in source.anchors}
    pairs = partners(origin)
    words = {code: place for place, code in target.words}
    word_at = dict(source.words)
    places: dict[Code, int] = {}
    for opener, closer in pairs.items():
        start, end = origin[opener], origin[closer]
        if end == start + 1 and start in word_at:
            places[opener], places[closer] = words[word_at[start]], words[word_at[start]] + 1
        elif source.text[start:end].strip():
            places[opener], places[closer] = projection.span(start, end)
    _part_pairs(places, origin, pairs, projection)
    # An anchor that touches a placed one stays beside it.
    beside = {origin[code]: place for code, place in places.items()}
    for place, code in source.anchors:
        if code not in places:
            binds_left = code.kind != "open" and not source.text[place - 1 : place].isspace()
            is_edge = place in (0, len(source.text)) and code.kind != "mark"
            if place in beside and not is_edge:
                places[code] = beside[place]
            elif code.kind == "mark" and place < len(source.text) and _follows_pause(source.text, place):
                places[code] = _after_pause(projection, place)
            else:
                places[code] = projection.point(place, binds_left)
    _keep_marks_outside(places, origin, pairs)
    anchors: Placed = sorted(((places[code], code) for code in origin), key=by_offset)
    if _nesting(anchors, pairs) != _nesting(source.anchors, pairs):
        anchors = list(zip(accumulate((places[code] for code in origin), max), origin, strict=True))
    return CodedText(target.text, target.words, anchors)


def _follows_pause(text: str, place: int) -> bool:
    return place > 1 and text[place - 1] in _PAUSES and text[place - 2].isalnum()


def _after_pause(projection: Projection, place: int) -> int:
    """A footnote's mark after a comma belongs to the word before the comma, which the translation may not have."""
    after_word = projection.point(place - 1, binds_left=True)
    return after_word + 1 if projection.target.startswith(_PAUSES, after_word) else after_word


def _part_pairs(places: _Places, origin: _Places, pairs: dict[Code, Code], projection: Projection) -> None:
    """A pair that has left its parent, or overlaps one beside it, gets the best words that are still free."""
    families: list[tuple[Code | None, Span, list[Span]]] = [(None, (0, len(projection.target)), [])]
    for code in origin:
        closer, within, taken = families[-1]
        if code is closer:
            families.pop()
        elif code in pairs and code in places:
            low, high = span = places[code], places[pairs[code]]
            if low < within[0] or within[1] < high or any(low < end and start < high for start, end in taken):
                span = projection.span_apart(origin[code], origin[pairs[code]], within, taken) or span
            places[code], places[pairs[code]] = span
            taken.append(span)
            families.append((pairs[code], span, []))


def _keep_marks_outside(places: _Places, origin: _Places, pairs: dict[Code, Code]) -> None:
    """A footnote's mark that has landed inside another's link goes after the link."""
    marks = [code for code in origin if code.kind == "mark"]
    for opener, closer in pairs.items():
        for mark in marks:
            was_outside = origin[mark] <= origin[opener] or origin[closer] <= origin[mark]
            if was_outside and places[opener] < places[mark] < places[closer]:
                places[mark] = places[closer]


def _nesting(anchors: Placed, pairs: dict[Code, Code]) -> object:
    """What must not change: the pair around each anchor, and the order of tags whose partner is elsewhere."""
    stack: list[Code] = []
    closers, around, loose = set(pairs.values()), {}, []
    for _, code in anchors:
        if code in closers and (not stack or pairs[stack.pop()] is not code):
            return None
        if code.kind in ("open", "close") and code not in pairs and code not in closers:
            loose.append(code)
        around[code] = stack[-1:], len(loose)
        if code in pairs:
            stack.append(code)
    return around, loose
