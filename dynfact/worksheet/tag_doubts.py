"""What seems wrong with the tags of a person's translation, though each of them is there."""

from collections.abc import Mapping

import regex

from dynfact.text.markup import Code, Parts, merged, partners, plain_text

_TAG = regex.compile(r"(</?[A-Za-z0-9][\w:-]*(?:\s[^<>]*)?(?<!/)>)")


def tag_doubt(source: Parts, translation: Parts, labels: Mapping[Code, str]) -> str | None:
    """A catalogue's tags, such as `<b>`, are text or word codes. They count here as well."""
    ours, theirs = (_pairs(_with_text_tags(parts), labels) for parts in (source, translation))
    for (opener, closer), filled in ours.items():
        if len(theirs.get((opener, closer), [])) < len(filled):
            return f"{opener} must come before its {closer}, and pairs must not cross"
        if sum(theirs[opener, closer]) < sum(filled):
            return f"there are no words between {opener} and {closer}"
    return None


def _with_text_tags(parts: Parts) -> list[str | Code]:
    result: list[str | Code] = []
    for part in merged(it.raw if isinstance(it, Code) and it.kind == "word" else it for it in parts):
        if isinstance(part, Code):
            result.append(part)
            continue
        for place, piece in enumerate(_TAG.split(part)):
            name = regex.split(r"[\s>]", piece.lstrip("</"), maxsplit=1)[0]
            result.append(Code(piece, "close" if piece[1] == "/" else "open", f"<{name}") if place % 2 else piece)
    return result


def _pairs(parts: Parts, labels: Mapping[Code, str]) -> dict[tuple[str, str], list[bool]]:
    """By how a pair is shown, whether each of its occurrences has something in it."""
    places = {part: place for place, part in enumerate(parts) if isinstance(part, Code)}
    found: dict[tuple[str, str], list[bool]] = {}
    for opener, closer in partners(places).items():
        shown = labels.get(opener, f"<{opener.name[1:]}>"), labels.get(closer, closer.raw)
        found.setdefault(shown, []).append(bool(plain_text(parts[places[opener] + 1 : places[closer]]).strip()))
    return found
