"""ICU's MessageFormat as a tree that keeps its spelling. Java's older MessageFormat is a part of it."""

import re
from dataclasses import dataclass

from dynfact.limits import MAX_NESTING
from dynfact.text.markup import Code, Parts

PLURALS = ("plural", "selectordinal")

_CODE = "\ufffc"
_NAME = r"[\w.-]++"
_CHOICE = rf"\{{\s*(?P<name>{_NAME})\s*,\s*(?P<kind>plural|selectordinal|select|choice)\s*,"
_TYPED = rf"(?<!\{{)\{{\s*{_NAME}\s*,\s*(?:number|date|time|spellout|ordinal|duration)\s*[,}}]"
_CHOICE_OPENING = re.compile(rf"{_CHOICE}(?:\s*offset:\s*(?P<offset>\d{{1,9}}))?")
_ARGUMENT = re.compile(rf"\{{\s*(?P<name>{_NAME})\s*(?:,(?:[^{{}}'{_CODE}]|'[^']*')*+)?\}}|\{{\{{[^{{}}{_CODE}]+\}}\}}")
_BRANCH_OPENING = re.compile(r"\s*(?P<selector>=\d{1,9}(?:\.\d+)?|[\w-]+)\s*\{")
_LIMIT = re.compile(r"\|?\s*(?P<selector>-?[\d.∞]+)\s*[#<≤]")
_CLOSING = re.compile(r"\s*\}")
_TEXT = re.compile(rf"[^{{}}#|'{_CODE}]+|.", re.DOTALL)
_QUOTED = re.compile(rf"'(?:[^'{_CODE}]|'')++'")


class MalformedError(Exception):
    pass


@dataclass(frozen=True)
class Variable:
    """What a choice depends on. Its `kind` is plural, selectordinal, select or choice."""

    name: str
    kind: str
    offset: int = 0


@dataclass(frozen=True)
class Argument:
    """A placeholder, a `#`, or quoted text, which has no name."""

    raw: str
    name: str = ""
    counts: Variable | None = None
    """Of a `#`: whose number it is."""
    within: Variable | None = None
    """Of a `#`: the choice in which it stands."""


@dataclass(frozen=True)
class Branch:
    selector: str
    opening: str
    items: list["Item"]
    closing: str


@dataclass(frozen=True, eq=False)
class Choice:
    variable: Variable
    opening: str
    branches: list[Branch]
    closing: str


Item = str | Code | Argument | Choice


def has_choice(text: str) -> bool:
    return "{" in text and re.search(_CHOICE, text) is not None


def is_icu(text: str) -> bool:
    """A bare `{name}` is no evidence, since most template languages have it."""
    if "{" not in text:
        return False
    return has_choice(text) or bool(re.search(_TYPED, text) or ("''" in text and re.search(r"\{\w+\}", text)))


def _special_signs(kind: str) -> str:
    """What must be quoted to be text in a branch of that kind."""
    return "{}#" if kind in PLURALS else "{}|#<≤" if kind == "choice" else "{}"


def quoted(text: str, kind: str, doubles_all: bool) -> str:
    """ICU needs an apostrophe doubled only beside syntax, and Java needs it everywhere."""
    signs = re.escape(_special_signs(kind))
    if kind == "choice":  # Java reads a branch once or twice, so no number of apostrophes is always right
        text = text.replace("'", "’")
    apostrophes = "'+" if doubles_all else rf"''+|\A'|'(?=[{signs}<>]|\Z)"

    def quote(found: re.Match[str]) -> str:
        doubled = found[0].replace("'", "''")
        if kind == "choice" and "{" in doubled:  # a brace makes Java read it twice
            doubled = f"''{doubled}''"
        return f"'{doubled}'" if found["signs"] else doubled

    return re.sub(rf"(?P<signs>[{signs}][{signs}']*)|{apostrophes}", quote, text)


def parse(parts: Parts) -> list[Item]:
    parser = _Parser(parts)
    items = parser.items([])
    if parser.place < len(parser.text):
        raise MalformedError
    return items


class _Parser:
    def __init__(self, parts: Parts) -> None:
        self.text = "".join(part if isinstance(part, str) else _CODE for part in parts)
        self.place = 0
        self._codes: dict[int, Code] = {}
        place = 0
        for part in parts:
            if isinstance(part, Code):
                self._codes[place] = part
            place += len(part) if isinstance(part, str) else 1

    def items(self, around: list[Variable]) -> list[Item]:
        """Up to the end of a branch. `around` are the enclosing choices, the innermost last."""
        kind = around[-1].kind if around else ""
        items: list[Item] = []
        while self.place < len(self.text) and self.text[self.place] not in ("}|" if kind == "choice" else "}"):
            items.append(self._item(around, kind))
        return items

    def _item(self, around: list[Variable], kind: str) -> Item:
        sign, following = self.text[self.place], self.text[self.place + 1 : self.place + 2]
        plurals = [variable for variable in around if variable.kind in PLURALS]
        if self.place in self._codes:
            self.place += 1
            return self._codes[self.place - 1]
        if sign == "{" and _CHOICE_OPENING.match(self.text, self.place):
            return self._choice(around)
        if sign == "{":
            argument = self._take(_ARGUMENT)
            return Argument(argument[0], argument["name"] or "")
        if sign == "#" and plurals:
            self.place += 1
            return Argument("#", plurals[-1].name, plurals[-1], around[-1])
        if sign == following == "'":
            self.place += 2
            return "'"
        if sign == "'" and following in _special_signs(kind) and _QUOTED.match(self.text, self.place):
            return Argument(self._take(_QUOTED)[0])
        return self._take(_TEXT)[0]

    def _choice(self, around: list[Variable]) -> Choice:
        if len(around) >= MAX_NESTING:
            raise MalformedError
        opening = self._take(_CHOICE_OPENING)
        variable = Variable(opening["name"], opening["kind"], int(opening["offset"] or 0))
        has_braces, branches = variable.kind != "choice", []
        while not _CLOSING.match(self.text, self.place):
            start = self._take(_BRANCH_OPENING if has_braces else _LIMIT)
            items = self.items([*around, variable])
            branches.append(Branch(start["selector"], start[0], items, self._take(_CLOSING)[0] if has_braces else ""))
        if not branches or (variable.kind in PLURALS and all(branch.selector != "other" for branch in branches)):
            raise MalformedError
        return Choice(variable, opening[0], branches, self._take(_CLOSING)[0])

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        found = pattern.match(self.text, self.place)
        if found is None:
            raise MalformedError
        self.place = found.end()
        return found
