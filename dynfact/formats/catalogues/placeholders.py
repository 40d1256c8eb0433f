"""The placeholders, markup and line ends of a program's message, as codes."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import regex

from dynfact.formats.catalogues.icu_syntax import is_icu, quoted
from dynfact.formats.html.elements import BLOCKS
from dynfact.text.markup import Code, CodedText, Parts, merged, spell
from dynfact.text.spans import Span, protected_spans, tag_code
from dynfact.text.stand_ins import Spoken

# Placeholders such as `%s`, which take their values in the order in which they stand.

MOVABLE = "movable"
"""The name of a placeholder that can be given a number if it changes places."""

_VALUE = r"%(?:\d+\$)?(?:\([^()]{0,80}\))?"
_SIZE = r"(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?"
_CONVERSION = r"(?:<PRI\w+>|<\w+>[a-z]|(?:hh|ll|[hlLqjzt])[diouxXfeEgGcsn]|[tEO][A-Za-z](?![a-z])|[A-Za-z@])"
_DIRECTIVE = rf"%%|{_VALUE}[-+ #0',]*+{_SIZE}{_CONVERSION}"
GUESSED_DIRECTIVE = rf"%%|(?:(?<!\d)|(?=%\d+\$)){_VALUE}[-+#0'_^]*+{_SIZE}(?<!\.){_CONVERSION}"
"""For a message that may be no format at all, as "100% sure" is not. Those of `strftime` are among them."""

_UNNUMBERED = regex.compile(rf"%%(*SKIP)(*FAIL)|%(?!\d+\$|\()[-+ #0',]*+{_SIZE}(?![mn]){_CONVERSION}")
_IN_TURN = regex.compile(rf"%%(*SKIP)(*FAIL)|%[-+#0']*+{_SIZE}[hlLqjzt]{{0,2}}[sdiufxXcgpr@]|\{{(?:[:!][^{{}}]*)?\}}")


def is_in_order(source: CodedText, translation: CodedText) -> bool:
    """Whether the placeholders that cannot change places have not."""
    present = [code for _, code in translation.words if code.name != MOVABLE and _IN_TURN.search(code.raw)]
    wanted = set(present)
    return [code for _, code in source.words if code in wanted] == present


def in_source_order(source: Parts, translation: Parts) -> dict[Code, Code]:
    """What must stand in the place of each placeholder, so that no value meets one of another type."""
    ours, theirs = (_matching(parts, _IN_TURN) for parts in (source, translation))
    return dict(zip(theirs, ours, strict=True)) if set(ours) == set(theirs) and len(ours) == len(theirs) else {}


def numbered(source: Parts, translation: Parts) -> dict[Code, str]:
    """A new spelling for each placeholder, such as `%2$s`, if any has changed places."""
    ours, theirs = (_matching(parts, _UNNUMBERED) for parts in (source, translation))
    if ours == theirs:
        return {}
    numbers = count(1)

    def number(directive: regex.Match[str]) -> str:
        rest = regex.sub(r"\*", lambda _: f"*{next(numbers)}$", directive[0][1:])  # a width comes before its value
        return f"%{next(numbers)}${rest}"

    return {code: _UNNUMBERED.sub(number, code.raw) for code in ours}


def _matching(parts: Parts, pattern: regex.Pattern[str]) -> list[Code]:
    return [part for part in parts if isinstance(part, Code) and pattern.search(part.raw)]


# Finding placeholders and markup, by the dialect of the program.


@dataclass(frozen=True)
class Dialect:
    """How a program fills in its messages."""

    placeholder: str
    escape: Callable[[str], str] = str
    """Keeps text from being read as a placeholder."""
    can_number: bool = False
    """Whether `%2$s` is understood, so that placeholders may change places."""


def _double_percent(text: str) -> str:
    return text.replace("%", "%%")


GUESSED = Dialect(rf"%[A-Za-z_]{{3,}}%(?!%)|{GUESSED_DIRECTIVE}|%L\d")
PRINTF = Dialect(_DIRECTIVE, _double_percent, can_number=True)
PYTHON = Dialect(_DIRECTIVE, _double_percent)
BRACES = Dialect(r"\{\{|\}\}|\{(?:[^{}]|\{\w*\})*\}", lambda text: text.replace("{", "{{").replace("}", "}}"))
JAVA = Dialect(r"\{\d+\}", lambda text: quoted(text, "", doubles_all=True))

_SIGN = regex.compile(r"[%{}$@`|]|:[A-Za-z]|--|\(\)")
"""Every placeholder of a dialect and each of `_WORDS` holds one. Most strings have none."""
_WORDS = [
    r"\$t\((?:[^()]|\([^()]*\)){1,200}\)|@(?:\.\w+)?:(?:[\w.]*\w|\([\w.]+\))",  # i18next and Vue quote other messages
    r"\$\w+\$|\{ +[$\w.-]+ +\}|(?<![^\s(\"“'|\]}]):[A-Za-z][A-Za-z_]+\b(?!:)",
    r"(?<![\w-])--[a-z][\w-]*(?:=[A-Z_]+)?|(?<![\w.])[\w.]+\(\)",
    r"``[^`]{1,200}``|(?<!\w)(?::[\w-]+){1,3}:`[^`]{1,200}`|`[^`]{1,300}`__?",  # reStructuredText
    r"(?<!\w)\|\w[\w-]*\|(?!\w)",  # and its substitutions
]
_VERBATIM = regex.compile(r"<(?:(?P<program>style|script)|code|kbd|samp|pre)\b[^<>]*>", regex.IGNORECASE)
_PAIRS = regex.compile(
    r"(?P<open>\^\[)[^\[\]\n]{1,300}(?P<close>\]\([^()\n]{1,200}\))|"  # Apple's, whose words the system inflects
    r"(?P<open>\[)[^\[\]\n]{1,300}(?P<close>\]\([^()\s]{1,500}\))"
    r"|(?<![\w*])(?P<open>\*\*?)(?=\w)[^*\n]{1,300}(?<!\s)(?P<close>(?P=open))(?![\w*])"
)
_NOT_WORDING = regex.compile(
    r"true|false|null|[a-z]++(?::\w++)++|#[\dA-Fa-f]{3,8}|[\w/-]++(?:\.[a-z][\w-]++)++(?:\.\w+)?"
    r"|(?:%[-_EO]?[A-Za-z]|[\s.,:/-])++"
)
_FILLED_IN = regex.compile(
    rf"(?<directive>{GUESSED_DIRECTIVE})(?![a-z]{{2}})"
    rf"|(?<=\{{ *)(?<name>\w+)(?= *\}}|, *(?:plural|select|number|date|time))"
)
_DATE = regex.compile(r"%[-_]?[ABHIMSYabpy]\b")


def lacks_placeholder(source: Parts, translation: Parts) -> bool:
    return bool(missing_placeholders(source, translation))


def missing_placeholders(source: Parts, translation: Parts) -> list[str]:
    """The values that a person's translation leaves out. It may reorder them, and spell out a plural's count."""

    def values(text: str) -> Counter[str]:
        found = list(_FILLED_IN.finditer(text))
        directives = [regex.sub(r"\d+\$|[-+#0'_^.\d]+(?!.*\))", "", it[0]) for it in found if it["directive"]]
        # The branches of an ICU message look like names.
        names = {f"{{{it[0]}}}" for it in found if it["name"] and not (is_message and _opens_branch(text, it.start()))}
        return Counter([*(it for it in directives if it != "%%"), *sorted(names)])

    text = spell(source)
    if not ("%" in text or "{" in text) or _DATE.search(text):
        return []
    is_message = is_icu(text)
    counts = "".join(part.raw for part in source if isinstance(part, Spoken))
    return list((values(text) - values(spell(translation)) - values(counts)).elements())


def _opens_branch(text: str, place: int) -> bool:
    """Arguments and their branches take turns in the nesting."""
    return (text.count("{", 0, place) - text.count("}", 0, place)) % 2 == 0


def is_format(text: str) -> bool:
    """Whether a string has placeholders, and no percent sign besides."""
    rest, directives = regex.subn(GUESSED_DIRECTIVE, "", text)
    return directives > 0 and "%" not in rest


def apple_dialect(text: str) -> Dialect:
    """`%#@name@` stands for a plural, and inside that `%arg` for its count, which takes no number."""
    dialect = PRINTF if is_format(text) else GUESSED
    placeholder = rf"%(?:\d+\$)?#@\w+@|%arg|{dialect.placeholder}"
    return replace(dialect, placeholder=placeholder, can_number=dialect.can_number and "%arg" not in text)


def is_wording(text: str) -> bool:
    """False for a setting, a file's name or the format of a date, which only a person may change."""
    return _NOT_WORDING.fullmatch(text) is None


def with_codes(text: str, dialect: Dialect, count: Spoken | None = None) -> Parts:
    """`count` takes the place of the first placeholder that is spelt like it."""
    parts: list[str | Code] = []
    done = 0
    for (start, end), code in sorted(_codes(text, dialect, count), key=lambda found: found[0]):
        parts += [text[done:start], code]
        done = end
    return merged([*parts, text[done:]])


def _codes(text: str, dialect: Dialect, count: Spoken | None) -> Iterator[tuple[Span, Code]]:
    """Of codes that overlap, the one that is found first wins."""
    taken = bytearray(len(text))
    for spans_and_codes in _candidates(text, dialect, count):
        if not any(1 in taken[start:end] for (start, end), _ in spans_and_codes):
            for (start, end), code in spans_and_codes:
                taken[start:end] = b"\1" * (end - start)
                yield (start, end), code


def _candidates(text: str, dialect: Dialect, count: Spoken | None) -> Iterator[list[tuple[Span, Code]]]:
    """Each is one code, or two that belong together."""
    name = MOVABLE if dialect.can_number else ""
    yield from _verbatim_elements(text, name)
    for start, end, is_tag in _placeholders(text, dialect, count.raw if count else ""):
        raw = text[start:end]
        if count and raw == count.raw:
            code: Code = Spoken(raw, name=name, readings=count.readings, needs_reading=count.needs_reading)
            count = None
        elif raw == "%%":
            code = Spoken(raw, readings=("%",))
        else:
            # A tag that is never closed is being talked about.
            is_markup = is_tag and f"</{tag_code(raw).name}>" in text.lower()
            code = tag_code(raw) if is_markup else Code(raw, name=name)
        yield [((start, end), code)]
    for pair in _PAIRS.finditer(text):
        opener, closer = Code(pair["open"], "open", pair["open"]), Code(pair["close"], "close", pair["open"])
        yield [(pair.span("open"), opener), (pair.span("close"), closer)]


def _verbatim_elements(text: str, name: str) -> Iterator[list[tuple[Span, Code]]]:
    """Of HTML in a message, what is copied in a page too."""
    done = 0
    while opening := _VERBATIM.search(text, done):
        closing = regex.compile(rf"(?i)</{regex.findall('[A-Za-z]+', opening[0])[0]}\s*>").search(text, opening.end())
        done = (closing or opening).end()
        if closing:
            code = Code(text[opening.start() : done], "break" if opening["program"] else "word", name)
            yield [((opening.start(), done), code)]


def _placeholders(text: str, dialect: Dialect, count: str) -> Iterator[tuple[int, int, bool]]:
    """One that stands in an address or a tag takes that with it, and a run such as `%H:%M` is one."""
    if not (count or _SIGN.search(text)):
        return
    one = f"(?:{dialect.placeholder})"
    pattern = "|".join([*_WORDS, rf"{one}(?:[:/._-]?{one})*", *([regex.escape(count)] if count else [])])
    spans = [(found.span(), "ours") for found in regex.finditer(pattern, text)]
    if not spans:
        return
    runs: list[tuple[int, int, set[str]]] = []
    for (start, end), kind in sorted([*spans, *protected_spans(text)]):
        if runs and start < runs[-1][1]:
            runs[-1] = runs[-1][0], max(end, runs[-1][1]), runs[-1][2] | {kind}
        else:
            runs.append((start, end, {kind}))
    for start, end, kinds in runs:
        if "ours" in kinds:
            yield start, end, "tag" in kinds and text[start] == "<" and text[end - 1] == ">"


# The line ends and columns of a program's message. They become codes only once the memory has been asked for it.

_SOFT_BREAK = "soft break"
_LONG_LINE = 30
_HTML_BLOCKS = {*BLOCKS, "title", "td", "th"}
_COLUMN = regex.compile(r"((?<![\s.!?]) {2,}+|(?<!\s) \| )")
# Laravel, Symfony and Vue put bars between a plural's forms, and a form may begin with the numbers that it is for.
_RANGE = r"(?:[\[\]] *(?:[-+]?[\d.]+|\*|-Inf) *(?:, *(?:[-+]?[\d.]+|\*|\+?Inf) *)?[\[\]]|\{ *-?\d[\d, *.-]*\})"
_BAR = regex.compile(r"\|\|(*SKIP)(*FAIL)|[(<][^()<>|]*\|[^()<>]*[)>](*SKIP)(*FAIL)|\|")


def _between_forms(text: str) -> list[Span]:
    """The bars and the ranges of a plural, with the spaces around them. `on|off` in a sentence is none."""
    forms = _BAR.split(text) if "|" in text else []
    if len(forms) < 2:
        return []
    ranges = [found[1] for form in forms if (found := regex.match(rf" *({_RANGE})", form))]
    # In `{0} file | {0} files` they are placeholders.
    has_ranges = len(set(ranges)) == len(ranges) > (" | " in text)
    stems = [set(regex.findall(r"\b\p{L}{3}", form.lower())) for form in forms]
    is_counted = regex.search(r"[:{%](?:count|n)\b", text) or stems[-2] & stems[-1]
    if " " in text and regex.search(r"\p{Ll}\|\p{Ll}", text) and not (has_ranges or is_counted):
        return []
    opening = regex.compile(rf" *(?:{_RANGE} *)?" if has_ranges else " *")
    edges = [(0, 0), *((len(text[: bar.start()].rstrip(" ")), bar.end()) for bar in _BAR.finditer(text))]
    return [(start, opening.match(text, end).end()) for start, end in edges]


def _with_forms_apart(parts: Parts, gaps: set[Code]) -> Parts:
    """What stands between the forms becomes breaks, which join the `gaps`. A range that is a code stays one."""
    text = "".join(it if isinstance(it, str) else it.raw.replace("|", "_") for it in parts)
    is_between = bytearray(len(text))
    for start, end in _between_forms(text):
        is_between[start:end] = b"\1" * (end - start)
    if not any(is_between):
        return parts
    result: list[str | Code] = []
    place = 0
    for part in parts:
        start, place = place, place + len(spell([part]))
        if isinstance(part, Code):
            result += [part, Code("", "break")] if part.raw and all(is_between[start:place]) else [part]
            continue
        for run in regex.finditer(b"\0+|\1+", bytes(is_between[start:place])):
            piece = part[run.start() : run.end()]
            if run[0][0]:
                gaps.add(gap := Code(piece, "break"))
            result.append(gap if run[0][0] else piece)
    return result


def with_spacing_codes(parts: Parts) -> tuple[Parts, set[Code]]:
    """A gap between columns, forms or HTML blocks becomes a break, and a line end that wraps a sentence is none.

    Returns the parts, and the codes that those gaps are.
    """
    result: list[str | Code] = []
    gaps: set[Code] = set()
    parts, line_length = _with_forms_apart(parts, gaps), 0
    for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
        if isinstance(part, str):
            pieces = [Code(it, "break") if index % 2 else it for index, it in enumerate(_COLUMN.split(part))]
            gaps.update(piece for piece in pieces if isinstance(piece, Code))
            result += pieces
        elif part.raw == "\n" and line_length > _LONG_LINE and _runs_on(before, after):
            result += [" ", Code("", "mark", _SOFT_BREAK)]
        elif part.name in _HTML_BLOCKS and part.kind in ("open", "close"):
            result += [Code("", "break"), part] if part.kind == "open" else [part, Code("", "break")]
        else:
            result.append(part)
        spelt = spell([part])
        line_length = 0 if spelt == "\n" else line_length + len(spelt)
    return merged(result), gaps


def _runs_on(before: str | Code, after: str | Code) -> bool:
    last = before[-1:] if isinstance(before, str) else ""
    return (last.isalpha() or last == ",") and isinstance(after, str) and after[:1].islower()


def with_line_ends(translation: Parts) -> Parts:
    """Each line end that wrapped a sentence takes the place of the space beside it."""
    result: list[str | Code] = []
    follows_break = False
    for part in translation:
        if isinstance(part, Code) and part.name == _SOFT_BREAK:
            if result and isinstance(result[-1], str):
                result[-1] = result[-1].removesuffix(" ")
            follows_break = bool(result)
        elif follows_break and isinstance(part, str) and not any(map(str.isalnum, part)) and part[0] != " ":
            result.append(part)  # punctuation stays with its word
            follows_break = False
        else:
            result += ["\n", part.removeprefix(" ") if isinstance(part, str) else part] if follows_break else [part]
            follows_break = False
    return merged(result)
