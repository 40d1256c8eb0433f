"""A heading's id is made of its words. A translated heading keeps the old one too, so that links still find it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from html import unescape

import regex

from dynfact.text.markup import Parts

_Write = Callable[[Parts], str]

_OWN_ID = re.compile(r"\{(?:[^{}]*[:\s])?(?:#|id=)|\{/\* *#?[\w-]+ *\*/|\[#")
_FRAGMENT = re.compile(r"[^\s#]#|: #")
_MYST = re.compile(r"^(?:```+|:::+)\{[a-z-]+\}|^\([^()\n]+\)=$|(?:^| )\{[a-z:]+\}`[\w~]", re.MULTILINE)
_BEFORE_THE_TEXT = regex.compile(r"(?r)(?<![^\n])(?:(?:\([^()\n]+\)=|\{[^{}\n]+\})\n+)*(?:#+[ \t]+)?")


class Headings:
    """The headings of one file. They must be given in order, since equal headings get numbered ids."""

    def __init__(self, text: str, count: int) -> None:
        self._text, self._count, self._is_myst = text, count, bool(_MYST.search(text))
        self._github: Counter[str] = Counter()
        self._mkdocs: Counter[str] = Counter({"": 1})

    def keeping_id(self, start: int, heading: Parts, ending: str, write: _Write) -> tuple[int, _Write]:
        """Where the heading's slot starts, and how it is written. `ending` is what follows its text."""
        if _OWN_ID.search(ending) or self._is_only_a_title(start):
            return start, write
        slugs = _slugs(heading)
        ids = _unique(slugs[0], "-", self._github), _unique(slugs[1], "_", self._mkdocs)
        # Sphinx would copy an anchor from inside a heading into every table of contents.
        lead = _BEFORE_THE_TEXT.match(self._text, 0, start) if self._is_myst else None

        def write_with_anchors(translation: Parts) -> str:
            lost = [own for own, old, new in zip(ids, slugs, _slugs(translation), strict=True) if own and old != new]
            anchors = "".join(f'<a id="{own}"></a>' for own in dict.fromkeys(lost) if f'"{own}"' not in ending)
            if lead is None:
                return write(translation) + anchors
            gap = "\n" if self._text[max(0, lead.start() - 2) : lead.start()].strip() else ""
            return (f"{gap}{anchors}\n\n" if anchors else "") + lead[0] + write(translation)

        return lead.start() if lead else start, write_with_anchors

    def _is_only_a_title(self, start: int) -> bool:
        """A file's only heading, on its first line. A link to it leads to the top, with an id or without."""
        return self._count == 1 and "\n" not in self._text[:start] and not _FRAGMENT.search(self._text)


def _unique(slug: str, joint: str, taken: Counter[str]) -> str:
    result = slug
    while taken[result]:
        result = f"{slug}{joint}{taken[slug]}"
        taken[slug] += 1
    taken[result] += 1
    return result


def _slugs(heading: Parts) -> tuple[str, str]:
    """MyST, GitLab and Docusaurus follow GitHub."""
    github = regex.sub(r"[^\p{L}\p{M}\p{N}_ -]", "", _words(heading, with_emoji=True).strip().lower())
    in_ascii = unicodedata.normalize("NFKD", _words(heading, with_emoji=False)).encode("ascii", "ignore").decode()
    return github.replace(" ", "-"), re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", in_ascii).strip().lower())


def _words(heading: Parts, with_emoji: bool) -> str:
    texts = []
    for part in heading:
        if isinstance(part, str):
            texts.append(part)
        elif code := regex.match(r"\[?(?:\{[^{}]*\})?(`+)(.+?)\1", part.visible):
            texts.append(code[2].strip())
        elif part.name == "emoji":
            texts.append(part.raw.partition("{")[0] if with_emoji else "")
        else:
            texts.append(unescape(re.sub(r"</?[A-Za-z][\w-]*(?:\s[^<>]*)?>", "", part.visible)))
    return "".join(texts)
