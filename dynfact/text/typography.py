"""Quotation marks, dashes and hyphens: plain ones for a model that cannot read others, and the target's own after."""

import re
from collections.abc import Callable, Iterator

import regex

from dynfact.languages.typography import NARROW, Typography, typography_of
from dynfact.text.house_style import HouseStyle
from dynfact.text.markup import Code, Parts, merged
from dynfact.text.spans import Span
from dynfact.text.words import UNSPACED

Unreadable = Callable[[str], list[Span]]

_PLAIN = {
    **dict.fromkeys("“”„«»", '"'),
    **dict.fromkeys("‘’‚‹›", "'"),
    **dict.fromkeys("‐‑‒−–—", "-"),
    "…": "...",
}
_TYPOGRAPHIC = regex.compile(rf"«\s?|\s?»|(?P<pause>(?<=\S)—(?=\S))|[{''.join(_PLAIN)}]")
_CURLY = regex.compile("[“”„«»‘’‚「」]")
_SOFT_HYPHEN = r"\u00ad|&shy;|&#173;|&#[xX]0*[aA][dD];"
# Scripts without capitals may need a zero-width space to part their words.
_INVISIBLE = regex.compile(rf"{_SOFT_HYPHEN}|(?<=\p{{LC}})[\u200b\u2060\ufeff]+(?=\p{{LC}})")
_CODE, _TAG = "\ufffc", "\ufff9"
_CODE_OR_TAG = re.compile(f"([{_CODE}{_TAG}])")
_WITH_DASH = regex.compile(r"(?<!\w)\w*[‐‑‒−–]\w+")
_MARK = regex.compile(  # with the spaces of French, which are not those of »this« way
    r"(?<![\w.,!?…\ufffc]\ufff9*)[«‹][ \u00a0\u202f](?=\S)|(?<=\S)[ \u00a0\u202f][»›](?!(?:\.\.\.|…)?[\w\ufffc])"
    r"""|["“”„«»'‘’‚‹›]"""
)
_SINGLE = str.maketrans("„“”«»", "‚‘’‹›")
_BEFORE_OPENING = regex.compile(r"""(?r)(?:^|[\s(\[—–/"“„«‘‚'：，])\ufff9*""")
_AFTER_CLOSING = regex.compile(r"\ufff9*(?:$|[^\w\ufffc\ufff9¿¡(])")
_WIDE = rf"(?:{UNSPACED.pattern}|[ー”」』》）])"
_BRACKETED = regex.compile(r" ?\(([^()]*)\) ?")
_BESIDE_WIDE = regex.compile(
    rf"(?<={_WIDE}[\"'{_TAG}]*) ?(?P<mark>[,;:?!]+|\.(?![.A-Za-z0-9])) ?"
    rf"|(?P<mark>[,;:?!]+|(?<!\.|\.\p{{Lu}}|^\W*\d+)\.) ?(?=[\"'“「{_TAG}]*(?:{UNSPACED.pattern}|$))"
    r"|(?<=\p{L})(?P<mark>[,;]) ?(?=[\d\ufffc])|(?<=[\d\ufffc])(?P<mark>[,;]) ?(?=[\p{L}\ufffc])"
)


def without_soft_hyphens(parts: Parts) -> Parts:
    """Soft hyphens apply only to the source's words, and a model reads them as the ends of words."""
    return merged(_INVISIBLE.sub("", part) if isinstance(part, str) else part for part in parts)


def beyond_typography(unreadable: Unreadable) -> Unreadable:
    """What a model cannot read even in its plain form."""
    return lambda text: [(start, end) for start, end in unreadable(text) if not _has_plain(text[start:end], unreadable)]


def in_plain_form(parts: Parts, unreadable: Unreadable) -> Parts:
    """With a plain mark for each one that the model cannot read."""

    def plain(found: regex.Match[str]) -> str:
        mark = found[0].strip()
        return found[0] if not unreadable(mark) else " - " if found["pause"] else _PLAIN[mark]

    return [_TYPOGRAPHIC.sub(plain, part) if isinstance(part, str) else part for part in parts]


def is_typeset(parts: Parts) -> bool:
    return any(_CURLY.search(part) for part in parts if isinstance(part, str))


def with_typography(
    source: Parts, translation: Parts, language: str, has_curly_marks: bool, style: HouseStyle
) -> Parts:
    """Where the source has typographic marks, the translation gets the client's, or those of its language.

    Codes stay as they are.
    """
    written, typography = _seen(source), typography_of(language)
    if not (has_curly_marks or style.ellipsis or _TYPOGRAPHIC.search(written) or (typography and typography.wide)):
        return merged(translation)
    text = _seen(translation)
    for word in set(_WITH_DASH.findall(written)):  # a range or a name that was copied
        plain = _TYPOGRAPHIC.sub("-", word)
        if plain not in written:
            text = regex.sub(rf"(?<!\w){regex.escape(plain)}(?!\w)", word, text)
    if ellipsis := style.ellipsis or ("…" if "…" in written and "..." not in written else ""):
        text = re.sub(r"…|\.\.\.", ellipsis, text)
    if typography:
        if style.marks and not typography.marks.startswith(style.marks):
            typography = typography._replace(marks=style.marks + style.marks.translate(_SINGLE), padding="")
        if ("—" in written or " – " in written) and " - " not in written:
            text = regex.sub(r"(?<=\S) - (?=\S)", typography.dash, text)
        if has_curly_marks:
            text = _with_spaces(_with_quotation_marks(text, written, typography), typography)
        text = _with_wide_marks(text, typography.wide) if typography.wide and UNSPACED.search(text) else text
    codes = (part for part in _pieces(translation) if isinstance(part, Code))
    parts = [next(codes) if piece in (_CODE, _TAG) else piece for piece in _CODE_OR_TAG.split(text)]
    return merged(part.raw if isinstance(part, Code) and part.name == _CODE else part for part in parts)


def _has_plain(text: str, unreadable: Unreadable) -> bool:
    return all(mark in _PLAIN and not unreadable(_PLAIN[mark]) for mark in text)


def _pieces(parts: Parts) -> Iterator[str | Code]:
    """The characters that stand for codes here are codes themselves, if the text has them."""
    for part in parts:
        for piece in _CODE_OR_TAG.split(part) if isinstance(part, str) else [part]:
            yield Code(str(piece), name=_CODE) if piece in (_CODE, _TAG) else piece


def _seen(parts: Parts) -> str:
    """A line break counts as a tag, with no width."""
    return "".join(it if isinstance(it, str) else _CODE if it.kind == "word" else _TAG for it in _pieces(parts))


def _with_quotation_marks(text: str, source: str, typography: Typography) -> str:
    """Straight marks stay if the source has some too, since they may be those of code or of inches."""
    opened: list[bool] = []  # true for a single mark

    def marked(found: regex.Match[str]) -> str:
        mark, start, end = found[0].strip(), found.start(), found.end()
        if mark in "\"'" and mark in source:
            return found[0]
        is_single = mark in "'‘’‚‹›"
        is_first, is_last = bool(_BEFORE_OPENING.match(text, 0, start)), bool(_AFTER_CLOSING.match(text, end))
        if found[0] != mark:  # as in French
            opens = mark in "«‹"
        else:
            opens = mark in "„‚" or (is_first if is_first != is_last else opened[-1:] != [is_single])
        if mark in "'’" and _is_apostrophe(text, start, opens, is_first, opened):
            return "’"
        if opens:
            opened.append(is_single)
        depth = (max(len(opened), 1) - 1) % 2
        del opened[len(opened) - (not opens) :]
        padding = typography.padding * (depth == 0)
        return typography.marks[2 * depth] + padding if opens else padding + typography.marks[2 * depth + 1]

    return _MARK.sub(marked, text)


def _is_apostrophe(text: str, place: int, opens: bool, is_first: bool, opened: list[bool]) -> bool:
    """As in "l'eau", "the boys' room" and "the '90s"."""
    if is_first and opens:
        return not regex.search(r"['‘’](?!\w)", text, pos=place + 1)
    return not _AFTER_CLOSING.match(text, place + 1) or opened[-1:] != [True]


def _with_wide_marks(text: str, wide: str) -> str:
    """Many vocabularies have only the narrow ones. Those inside a number, a file's name or `f(x)` stay."""
    widened = str.maketrans(NARROW, wide)

    def bracketed(found: regex.Match[str]) -> str:
        is_wide = UNSPACED.search(text, max(0, found.start() - 1), found.end())
        return f"{wide[-2]}{found[1]}{wide[-1]}" if is_wide else found[0]

    return _BESIDE_WIDE.sub(lambda found: found["mark"].translate(widened), _BRACKETED.sub(bracketed, text))


def _with_spaces(text: str, typography: Typography) -> str:
    if not typography.spaced:
        return text
    return regex.sub(rf"(?<=[\w)»{_CODE}]{_TAG}*) ?(?=[{typography.spaced}]+{_TAG}*(?:\s|$))", "\u00a0", text)
