"""A heading's id is made of its words. A translated heading keeps the old one too, so that links still find it."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from html import unescape

import regex

from dynfact.documents.markup import Parts

ANCHOR = '<a id="{}"></a>'


@dataclass(frozen=True)
class OldIds:
    slugs: tuple[str, str]
    """What GitHub and MkDocs make of the heading's words."""
    ids: tuple[str, str]
    """The same, numbered where an earlier heading has them."""

    def anchors(self, translation: Parts, present: str) -> str:
        """For the ids that the translation would not get by itself. `present` is what the heading ends in."""
        new_slugs = _slugs(translation)
        lost = [own for own, old, new in zip(self.ids, self.slugs, new_slugs, strict=True) if own and old != new]
        return "".join(anchor for anchor in map(ANCHOR.format, dict.fromkeys(lost)) if anchor not in present)


class HeadingIds:
    """Those of one file. It is given each heading in order."""

    def __init__(self) -> None:
        self._github: Counter[str] = Counter()
        self._mkdocs: Counter[str] = Counter({"": 1})

    def add(self, heading: Parts) -> OldIds:
        github, mkdocs = _slugs(heading)
        return OldIds((github, mkdocs), (_unique(github, "-", self._github), _unique(mkdocs, "_", self._mkdocs)))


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
