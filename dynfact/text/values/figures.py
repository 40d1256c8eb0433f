"""Writing numbers with the target language's marks where a model has not, so that a document has one convention."""

import re
from functools import cache

from dynfact.languages import language_of
from dynfact.languages.codes import LanguagePair
from dynfact.text.markup import Parts, plain_text
from dynfact.text.values.reading import read_values
from dynfact.text.values.value import decimal_mark, locale_of

_LONGEST_HEADING = 30  # characters
_NUMBERING = re.compile(r"v?[0-9]+(?:\.[0-9]{1,2}){2,}\.?|[#§№]")
_MAY_BE_NUMBERING = re.compile(r"[0-9]+\.[0-9]{1,2}(?![0-9])\W*")
_QUANTITY = re.compile(r"[%$€£¥°±+−]|^-")


def names_numbering(segment: Parts, language: str) -> bool:
    """Whether it is a heading such as "Version", or a number such as `1.2.3`."""
    text = plain_text(segment).strip().lower()
    if len(text) > _LONGEST_HEADING:
        return False
    words = text.rstrip(".:").split()
    headings = (language_of(language).numbered_things, ("version",))  # most languages have borrowed that one
    is_heading = len(words) <= 2 and any(word in own for word in words for own in headings)
    return is_heading or bool(_NUMBERING.fullmatch(text))


def figures_in_target_form(segment: Parts, pair: LanguagePair, has_numbering: bool) -> Parts:
    """For a segment without words. In a document that `has_numbering`, a bare `1.2` stays."""
    text = "".join(part for part in segment if isinstance(part, str)).strip()
    if any(map(str.isalpha, text)) or (has_numbering and _MAY_BE_NUMBERING.match(text) and not _QUANTITY.search(text)):
        return segment
    number = _written_number(pair[0])
    return [number.sub(lambda it: with_marks_of(it[0], pair), own) if isinstance(own, str) else own for own in segment]


def with_own_decimal_marks(source: str, translation: str, pair: LanguagePair) -> str:
    """A quantity such as `2.5 kg` is understood if it is copied, but a document should have one convention."""
    if not _written_number(pair[0]).search(source) or decimal_mark(pair[0]) == decimal_mark(pair[1]):
        return translation
    quantities = [value for value in read_values(source, pair[0]) if value.unit]
    written = {found[0] for it in quantities if (found := _written_number(pair[0]).match(source, it.span[0]))}
    # One such as 1.500 is also a number in the target language, and may be there as that.
    copies = {number for number in written if not re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", number)}
    return _written_number(pair[0]).sub(
        lambda it: with_marks_of(it[0], pair) if it[0] in copies else it[0], translation
    )


@cache
def _written_number(language: str) -> re.Pattern[str]:
    """A pattern for a number that has marks, all in their right places. `1.2.3` and `007.1` are none."""
    group, decimal = map(re.escape, _marks(language))
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|(?:0|[1-9][0-9]*)(?={decimal}[0-9]))"
    return re.compile(rf"(?<![0-9])(?<![0-9][.,:]){whole}(?:{decimal}[0-9]+)?(?![.,:]?[0-9])")


def with_marks_of(number: str, pair: LanguagePair) -> str:
    return number.translate(str.maketrans(dict(zip(*map(_marks, pair), strict=True))))


def _marks(language: str) -> tuple[str, str]:
    return str(locale_of(language).number_symbols["latn"]["group"]), decimal_mark(language)
