"""The keys under which a text is found again, whatever its codes."""

from collections.abc import Container
from hashlib import blake2b
from itertools import combinations

from dynfact.documents.markup import Code, Parts, spell
from dynfact.memory.inline_codes import content_of, is_optional
from dynfact.memory.tokens import words_of

_MOST_COMBINED = 5


def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def words_key(words: list[str]) -> int:
    """Only words go into a key: case and punctuation are compared later."""
    return digest(" ".join(words))


def string_key(key: str, source: Parts) -> int:
    """Of a catalogue's string, for as long as its source stays the same."""
    return digest(f"\0{key}\0{spell(source)}")


def code_keys(parts: Parts) -> list[int]:
    """An entry's further keys: with its word codes spelt out, without its `<ph>`s, and without any."""
    if len(parts) == 1 and isinstance(parts[0], str):
        return []
    words = _word_codes(parts)
    return _keys(parts, [[], [code for code in words if is_optional(code)], words])


def wanted_keys(parts: Parts) -> list[int]:
    """The memory may have any of the word codes as text, and codes of its own for the others. Closest first."""
    words = _word_codes(parts)
    sizes = range(len(words) + 1) if len(words) <= _MOST_COMBINED else [0, len(words)]
    omissions = [list(omitted) for size in sizes for omitted in combinations(words, size)]
    if len(words) > _MOST_COMBINED:
        omissions.append([code for code in words if not code.raw.startswith(("`", "<code"))])
    return _keys(parts, omissions)


def _word_codes(parts: Parts) -> list[Code]:
    return [part for part in parts if isinstance(part, Code) and part.kind == "word"]


def _keys(parts: Parts, omissions: list[list[Code]]) -> list[int]:
    """Codes alone are no evidence of the same sentence."""
    keys = []
    for omitted in omissions:
        text = _spelt(parts, set(omitted))
        if not omitted or any(map(str.isalpha, text)):
            keys.append(words_key(words_of(text)))
    return list(dict.fromkeys(keys))


def _spelt(parts: Parts, omitted: Container[Code]) -> str:
    texts = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        else:
            texts.append(" " if part in omitted else content_of(part))
    return "".join(texts)
