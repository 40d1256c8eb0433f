"""A segment as one string that a person can edit, in which each code has a short label."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

import regex

from dynfact.documents.markup import Code, Parts, merged, partners, spell
from dynfact.documents.messages.icu_syntax import Argument, Choice, Item, MalformedError, is_icu, parse
from dynfact.documents.spans import protected_spans
from dynfact.errors import DynfactError

_LONGEST_SHOWN = 40  # characters of a word code that serves as its own label
_NOT_TEXT = regex.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class Labels:
    """Of a source's codes: `<1>` and `</1>` around words, `<2/>` for one alone, and such as `%s` as it is."""

    def __init__(self, source: Parts) -> None:
        self._source = source
        self._labels = _labels_of(source)
        self.codes = {label: code for code, label in self._labels.items()}
        longest_first = sorted(self.codes, key=len, reverse=True)
        self._pattern = f"({'|'.join(map(regex.escape, longest_first))})"

    def show(self, parts: Parts) -> str:
        """Without the white space around it, which belongs to the file."""
        return self._spelt(parts).strip()

    def read(self, text: str) -> Parts:
        """From what `show` gave, or an edit of it. All but the labels is text, whatever it looks like."""
        whole, waiting = self._spelt(self._source), dict(self.codes)
        pieces = regex.split(self._pattern, text.strip()) if self.codes else [text.strip()]
        parts = [waiting.pop(piece, piece) if index % 2 else piece for index, piece in enumerate(pieces)]
        return merged([whole[: len(whole) - len(whole.lstrip())], *parts, whole[len(whole.rstrip()) :]])

    def tidy(self, typed: str) -> str:
        """Without control characters, and on one line if the source is."""
        text = _NOT_TEXT.sub(" ", typed.replace("\r\n", "\n")).strip()
        return text if "\n" in self.show(self._source) else regex.sub(r"(?<!\s)\s*\n\s*", " ", text)

    def check(self, text: str) -> None:
        """Refuse a translation that would damage the file."""
        if not text.strip():
            raise DynfactError("the translation is empty")
        found = Counter(regex.findall(self._pattern, text) if self.codes else ())
        if lost := [label for label in self.codes if not found[label]]:
            raise DynfactError(f"the translation lacks {' and '.join(lost)}")
        if doubled := [label for label in self.codes if found[label] > 1]:
            raise DynfactError(f"the translation has {' and '.join(doubled)} more than once")
        if _structure(self.read(text)) != _structure(self._source):
            raise DynfactError("the tags are out of order: each must close after it opens, and pairs must not cross")

    def placeholders(self) -> list[str]:
        """Those that are text in the file, and so have no label. They are known by their looks alone."""
        return _placeholders(self._source) or []

    def doubt(self, text: str) -> str | None:
        """What seems wrong with those in a translation. A person may know better."""
        ours, theirs = _placeholders(self._source), _placeholders(self.read(text), is_icu(spell(self._source)))
        if ours is not None and theirs is None:
            return "the braces of the message do not match"
        lost = Counter(ours) - Counter(theirs)
        return f"the translation lacks {' and '.join(lost)}" if lost else None

    def _spelt(self, parts: Parts) -> str:
        return "".join(part if isinstance(part, str) else self._labels.get(part, part.raw) for part in parts)


def _labels_of(source: Parts) -> dict[Code, str]:
    """No label is one that the source has as text."""
    codes = [part for part in source if isinstance(part, Code)]
    text = "\0".join(part for part in source if isinstance(part, str))
    taken = set(regex.findall(r"</?(\d+)", spell(source))) if codes else set()
    numbers = (number for number in count(1) if str(number) not in taken)
    closers, spellings, labels = partners(codes), Counter(code.raw for code in codes), {}
    for code in codes:
        if code in labels:
            continue
        is_legible = code.kind == "word" and 1 < len(code.raw) <= _LONGEST_SHOWN and code.raw.isprintable()
        if code in closers:
            labels[code], labels[closers[code]] = f"<{(number := next(numbers))}>", f"</{number}>"
        elif not is_legible:
            labels[code] = f"<{next(numbers)}/>"
        elif spellings[code.raw] > 1 or code.raw in text or regex.search(r"^[\w\s]|\s$", code.raw):
            labels[code] = f"<{next(numbers)}:{code.raw}>"
        else:
            labels[code] = code.raw
    return {code: labels[code] for code in codes}


def _structure(parts: Parts) -> tuple[dict[Code, Code], list[Code]]:
    """Which tags are partners, and the order of those whose partner is in another segment."""
    tags = [part for part in parts if isinstance(part, Code) and part.kind in ("open", "close")]
    closers = partners(tags)
    paired = {*closers, *closers.values()}
    return closers, [tag for tag in tags if tag not in paired]


def _placeholders(parts: Parts, is_message: bool = False) -> list[str] | None:
    """None for an ICU message that is not valid. Languages differ in their branches, so its names count once."""
    texts = [part for part in parts if isinstance(part, str)]
    if not (is_message or is_icu("".join(texts))):
        spans = (
            (text, span) for text in texts for span, kind in protected_spans(text) if kind in ("placeholder", "tag")
        )
        return [text[start:end] for text, (start, end) in spans]
    try:
        return list(dict.fromkeys(_arguments(parse(parts))))
    except MalformedError:
        return None


def _arguments(items: list[Item]) -> Iterator[str]:
    for item in items:
        if isinstance(item, Argument) and item.name and not item.counts:
            yield item.raw
        elif isinstance(item, Choice):
            yield f"{{{item.variable.name},"
            for branch in item.branches:
                yield from _arguments(branch.items)
