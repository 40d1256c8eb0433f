"""An ICU message as a segment whose syntax is codes, and its translation as a message again."""

import re
from dataclasses import dataclass, field

from dynfact.documents.markup import Code, Parts, merged
from dynfact.documents.messages.icu_sentences import MAX_BRANCHES, Rewriter, Syntax, TooIntricateError
from dynfact.documents.messages.icu_syntax import MalformedError, has_choice, is_icu, parse, quoted
from dynfact.languages.codes import LanguagePair
from dynfact.languages.plurals import CATEGORIES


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
                kind = part.name if isinstance(part, Syntax) else kind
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
    most_branches = MAX_BRANCHES + len(CATEGORIES) * text.count("{")
    for moves_text, flags in [(True, ()), (False, ("fragments",))]:
        rewriter = Rewriter(pair, moves_text, most_branches)
        try:
            rewritten = merged(rewriter.message(items))
        except TooIntricateError:
            continue
        made = frozenset(part for part in rewritten if isinstance(part, Code)).difference(parts)
        return IcuMessage(rewritten, flags, rewriter.has_new_categories, made, is_java or "''" in text)
    return IcuMessage([], ("bad-message",))
