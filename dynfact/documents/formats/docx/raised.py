"""Short superscripts and subscripts. A model would read H₂O as one word, and all of it would end up lowered."""

import regex

from dynfact.documents.formats.docx.pieces import Fragment, Style, Text, run_of

_SHORT = regex.compile(r"\S{1,8}")
_ORDINAL = regex.compile("st|nd|rd|th")
_LAST_WORD = regex.compile(r"(?r)\w+\Z")
_FIRST_WORD = regex.compile(r"\w*")
_LONGEST_SYMBOL = 2  # letters, as in km²; what is raised after a longer word refers to a note


def with_raised_text_kept(pieces: list[Text | Fragment], prefix: str) -> list[Text | Fragment]:
    """A formula becomes a word that is not translated, and the sign of a note a mark that follows its word."""

    def text(words: str, style: Style) -> Text:
        return Text(words, style, run_of(words, style, prefix))

    result: list[Text | Fragment] = []
    for piece in pieces:
        before = result[-1] if result else None
        if not isinstance(piece, Text):
            result.append(piece)
        elif isinstance(before, Fragment) and before.name == "formula" and (length := _length_in_formula(piece)):
            head, rest = text(piece.text[:length], piece.style), text(piece.text[length:], piece.style)
            result[-1] = Fragment(before.raw + head.text, "word", "formula", before.xml + head.xml)
            result += [rest] if rest.text else []
        elif not (isinstance(before, Text) and _is_raised(piece) and not _is_shifted(before.style)):
            result.append(piece)
        elif _ORDINAL.fullmatch(piece.text) and before.text[-1].isdigit():  # other languages write 1st otherwise
            result.append(text(piece.text, before.style))
        elif base := _base(before, piece):
            rest = text(before.text.removesuffix(base), before.style)
            formula = Fragment(base + piece.text, "word", "formula", text(base, before.style).xml + piece.xml)
            result[-1:] = [rest, formula] if rest.text else [formula]
        else:
            result.append(Fragment("", "mark", xml=piece.xml))
    return result


def _shift(style: Style) -> str:
    properties = dict(style.properties)
    return properties.get("vertAlign") or properties.get("position", "")


def _is_shifted(style: Style) -> bool:
    return bool(regex.search(r"script|[1-9]", _shift(style)))


def _is_raised(piece: Text) -> bool:
    """Or lowered."""
    return _is_shifted(piece.style) and bool(_SHORT.fullmatch(piece.text))


def _length_in_formula(piece: Text) -> int:
    return len(piece.text) if _is_raised(piece) else len(_FIRST_WORD.findall(piece.text)[0])


def _base(before: Text, raised: Text) -> str:
    """The symbol or number that the raised text makes a formula with, if any."""
    word = "".join(_LAST_WORD.findall(before.text))
    is_lowered = bool(regex.search("subscript|-", _shift(raised.style)))
    return word if is_lowered or word.isdigit() or len(word) <= _LONGEST_SYMBOL else ""
