"""Access keys, as in `&Save` and `_Open`: taken out of a label, and put on a letter of its translation."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import regex

from dynfact.text.markup import Code, Parts, merged, plain_text
from dynfact.text.spans import protected_spans
from dynfact.text.stand_ins import Spoken
from dynfact.text.words import ANY_WORD

_HIDDEN = "\ufffc"
_MOST_WORDS = 12
_LONGEST_LABEL = 200
_AMPERSAND = regex.compile(r"(?<!&)&(?=[\p{L}\p{N}])")
_UNDERSCORE = regex.compile(r"(?<!_)_(?!_)")
_APPENDED = regex.compile(r" ?\([&_][A-Z\d]\)")
_WORD_AROUND = regex.compile(r"(?P<left>\w*)[&_](?P<right>[^\W_]+)(?P<code>\(\)|\.\w|=)?")
_AND = regex.compile(
    r"(?:drag|cut|copy|plug|rock|point|black|click|[a-z])&(?:drop|paste|play|roll|click|white|collect)"
)
# Where no key of the keyboard types a letter, a Latin one is added in brackets.
_UNTYPED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_ENDING = regex.compile(r"(?r)[\s.…:：]*")


@dataclass(frozen=True, eq=False)
class AccessKey(Code):
    """It stands before its label, which ends at the next break."""

    sign: str = "&"
    letter: str = ""
    word: int = 0
    """The index of the word that has the letter."""
    label: str = ""
    """The text without the key."""
    original: Parts = ()


def take_keys(parts: Parts, known_words: Container[str] = ()) -> Parts:
    """`known_words` tell a key in the middle of a word, as in `hi_dden`, from a name such as `max_size`."""
    if not any(isinstance(part, str) and ("&" in part or "_" in part) for part in parts):
        return parts
    return merged(part for line in _lines(parts) for part in _take_key(line, known_words))


def with_spoken_ampersands(parts: Parts) -> tuple[Parts, set[Code]]:
    """`&&` is how a label spells its `&`. Returns the parts, and the codes that those now are."""
    result: list[str | Code] = []
    for part in parts:
        pieces = regex.split(r"(?<![^\s\p{L}])&&(?![^\s\p{L}])", part) if isinstance(part, str) and "&&" in part else []
        result += [it for piece in pieces for it in (piece, Spoken("&&", readings=("&",)))][:-1] or [part]
    return merged(result), {part for part in result if isinstance(part, Code)}.difference(parts)


def place_keys(parts: Parts) -> Parts:
    if not any(isinstance(part, AccessKey) for part in parts):
        return parts
    result: list[str | Code] = []
    key = None
    for line in _lines(parts):
        if isinstance(line[0], AccessKey):
            key = line[0]
        elif key and not _is_break(line[0]):
            result += _place_key(key, line)
            key = None
        else:
            result += line
    return merged(result)


def _is_break(part: str | Code) -> bool:
    return part in ("\n", "\t") if isinstance(part, str) else part.kind == "break"


def _lines(parts: Parts) -> Iterator[Parts]:
    """Each break on its own, and the text between them."""
    line: list[str | Code] = []
    for part in parts:
        for piece in filter(None, regex.split(r"([\n\t])", part)) if isinstance(part, str) else [part]:
            if _is_break(piece):
                yield from filter(None, [line, [piece]])
                line = []
            else:
                line.append(piece)
    yield from filter(None, [line])


def _seen(line: Parts) -> str:
    """One character for each code, and nothing to be seen of addresses, tags and placeholders."""
    seen = list("".join(part if isinstance(part, str) else _HIDDEN for part in line))
    for (start, end), kind in protected_spans("".join(seen)):
        if kind != "marker":  # `E_xit` looks like one
            seen[start:end] = _HIDDEN * (end - start)
    return "".join(seen)


def _replaced(line: Parts, start: int, end: int, new: str) -> Parts:
    """The offsets are those of `_seen`."""
    characters = [it for part in line for it in (part if isinstance(part, str) else [part])]
    return merged([*characters[:start], new, *characters[end:]])


def _take_key(line: Parts, known_words: Container[str]) -> Parts:
    if len(plain_text(line)) > _LONGEST_LABEL:
        return line
    seen = _seen(line)
    signs = list(_AMPERSAND.finditer(seen)) or list(_UNDERSCORE.finditer(seen))
    if len(signs) != 1:
        return line
    sign, place = signs[0][0], signs[0].start()
    appended = _APPENDED.search(seen)
    if not (appended or _is_key(seen, place, known_words)):
        return line
    start, end = (appended or signs[0]).span()
    label = _replaced(line, start, end, "")
    word = 0 if appended else len(ANY_WORD.findall(seen[:place] + seen[place + 1])) - 1
    return [AccessKey("", "break", "", sign, seen[place + 1], word, plain_text(label), line), *label]


def _is_key(seen: str, place: int, known_words: Container[str]) -> bool:
    """Whether a sign marks an access key. Those in `R&D`, `drag&drop`, `max_size` and `_config.yml` do not."""
    around = next((it for it in _WORD_AROUND.finditer(seen) if it.end("left") == place), None)
    if around is None or around["code"]:
        return False
    sign, left, right = seen[place], around["left"], around["right"]
    if sign == "&" and not left:
        return right != "c"
    words = ANY_WORD.findall(seen.replace(sign, ""))
    is_sentence = regex.search(rf"[\w{_HIDDEN}]\.\s*$", seen) is not None
    if is_sentence or len(words) > _MOST_WORDS or words[0][0].islower():
        return False
    if not left or left + right == "OK":
        return True
    if not right.islower() or _AND.fullmatch(around[0].lower()):
        return False
    return sign == "&" or left.istitle() or left + right in known_words


def _place_key(key: AccessKey, line: Parts) -> Parts:
    if plain_text(line) == key.label:
        return key.original
    if key.sign not in key.label:  # one that the model wrote must not become a second key
        line = [_doubled(part, key.sign) if isinstance(part, str) else part for part in line]
    seen = _seen(line)
    words = [word for word in ANY_WORD.finditer(seen) if not _UNTYPED.search(word[0])]
    if _UNTYPED.search(seen) or not words:
        ending = _ENDING.match(seen)
        assert ending is not None
        return _replaced(line, ending.start(), ending.start(), f"({key.sign}{key.letter.upper()})")
    # The source's letter is best, since the keys of its menu do not clash.
    starts = [word.start() for word in words]
    letters = [place for word in words for place in range(*word.span())]
    same = [place for place in starts + letters if seen[place].lower() == key.letter.lower()]
    own_word = range(*words[min(key.word, len(words) - 1)].span())
    plain = [place for place in own_word if seen[place].isascii()]
    place = [*same, *plain, *own_word][0]
    return _replaced(line, place, place, key.sign)


def _doubled(text: str, sign: str) -> str:
    return regex.sub(rf"(?<!{sign}){sign}(?!{sign})", sign * 2, text)
