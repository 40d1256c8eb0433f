"""What stays with a cue when its words join those of others: the tags around them, and dots that continue them."""

import re
from typing import NamedTuple

from dynfact.documents.markup import Code, Parts, merged, partners

_LEADING_DOTS = re.compile(r"\A\s*(?:\.\.\.|…)\s*")
_TRAILING_DOTS = re.compile(r"(?:\.\.\.|…)\s*\Z")


class Framed(NamedTuple):
    before: Parts
    words: Parts
    after: Parts

    @property
    def can_move(self) -> bool:
        """A break, a karaoke time or a tag without its partner belongs to its own cue."""
        codes = [part for part in self.words if isinstance(part, Code)]
        return 2 * len(partners(codes)) == len(codes)


def framed(parts: Parts) -> Framed:
    """A tag at an edge is part of the frame, unless its partner stands among the words."""
    texts = [index for index, part in enumerate(parts) if isinstance(part, str) and part.strip()]
    if not texts:
        return Framed(parts, [], [])
    first, last = texts[0], texts[-1]
    places = {part: index for index, part in enumerate(parts) if isinstance(part, Code)}
    for opener, closer in partners(places).items():
        if texts[0] < places[opener] < texts[-1] or texts[0] < places[closer] < texts[-1]:
            first, last = min(first, places[opener]), max(last, places[closer])
    return Framed(parts[:first], parts[first : last + 1], parts[last + 1 :])


def without_dots(frame: Framed, at_start: bool, at_end: bool) -> Framed:
    """With an ellipsis at those edges moved from the words into the frame."""
    before, words, after = list(frame.before), list(frame.words), list(frame.after)
    if at_start and isinstance(words[0], str) and (dots := _LEADING_DOTS.search(words[0])):
        before.append(dots[0])
        words[0] = words[0][dots.end() :]
    if at_end and isinstance(words[-1], str) and (dots := _TRAILING_DOTS.search(words[-1])):
        after.insert(0, dots[0])
        words[-1] = words[-1][: dots.start()].rstrip()
    return Framed(before, merged(words), after)
