"""Seeded changes of one or two words in a memory's sentences: is the wording kept, and is the fact changed?

Each change is one whose right translation can be checked by a pattern. The wording counts as kept if the translation
differs from the memory's by at most three words for each changed word.
"""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from dynfact import Translator
from dynfact.formats.parallel import read_parallel

_NEGATION = r"\b(nicht|kein\w*|nie|niemals|nichts)\b"
_NAMES = ["Miller", "Victoria", "Robert", "Martin", "Oslo", "Laura"]
_OPPOSITES = [
    ("left", "right", "link", "recht"),
    ("first", "last", "erste", "letzte"),
    ("north", "south", "nord|nörd", "süd"),
    ("east", "west", r"\bost|\böst", "west"),
    ("horizontal", "vertical", "horizontal|waagerecht", "vertikal|senkrecht"),
    ("row", "column", "zeile", "spalte"),
    ("open", "close", "öffn", "schließ"),
    ("two", "three", "zwei", "drei"),
    ("top", "bottom", r"\bobe[rn]", r"\bunte[rn]"),
    ("enable", "disable", r"\baktivier", "deaktivier"),
    ("enabled", "disabled", r"\baktivier", "deaktivier"),
    ("next", "previous", "nächste", "vorher|vorige"),
    ("before", "after", r"\b(be)?vor\b", r"\bnach(dem)?\b"),
    ("import", "export", "import", "export"),
]
_NOUNS = {"file": "Datei", "cell": "Zelle", "row": "Zeile", "column": "Spalte", "page": "Seite", "unit": "Einheit"}
_CLAUSES = {" when the printer is off": "drucker", " with a password": "passwort|kennwort", " twice": "zwei|doppel"}


class Change(NamedTuple):
    kind: str
    old: str
    new: str
    """What is replaced in the source, and by what."""
    stale: str
    """A pattern that a translation with the old fact has."""
    fresh: str = ""
    """One that it lacks."""


def changes_of(source: str, target: str, rng: random.Random) -> list[Change]:
    def once(pattern: str, text: str) -> bool:
        return len(re.findall(pattern, text, re.IGNORECASE)) == 1

    found = []
    for number in re.findall(r"(?<![\w.,])\d{1,4}(?![\w]|[.,]\d)", source):
        if once(number, source) and once(number, target):
            found.append(Change("number", number, str(int(number) + rng.randint(3, 40)), rf"(?<!\d){number}(?!\d)"))
    for name in re.findall(r"(?<=[a-z,] )[A-Z][a-z]{3,}(?= [a-z]|[.,!?])", source):
        if once(name, source) and once(rf"\b{name}\b", target):
            found.append(Change("name", name, rng.choice(_NAMES), rf"\b{name}\b"))
    for words in _OPPOSITES:
        for old, new, was, becomes in (words, (words[1], words[0], words[3], words[2])):
            if (
                once(rf"\b{old}\b", source)
                and old in source
                and once(was, target)
                and not re.search(becomes, target, re.I)
            ):
                found.append(Change("opposite", old, new, was, becomes))
    if not re.search(_NEGATION, target, re.IGNORECASE) and not re.search(r"n.t\b|\bno\b|never", source):
        verbs = re.findall(r"\b(?:is|are|will|must|should)\b", source)
        found += [Change("not", verb, f"{verb} not", "", _NEGATION) for verb in verbs[:1]]
    for noun, word in _NOUNS.items():
        one, several = rf"{word}\b", rf"{word}e?n\b"
        for old, new, was, becomes in ((noun, f"{noun}s", one, several), (f"{noun}s", noun, several, one)):
            if re.search(rf"\bthe (\w+ )?{old}[.,]", source) and once(noun, source) and once(word, target):
                found += [Change("plural", old, new, was, becomes)] * once(was, target)
    if (last := re.search(r",? and (then )?click OK(?=\.$)", source)) and once("OK", source):
        found.append(Change("clause dropped", last[0], "", r"\bOK\b"))
    if (last := re.search(r"\w+(?=\.$)", source)) and once(last[0], source):
        clause, pattern = rng.choice(list(_CLAUSES.items()))
        found.append(Change("clause added", last[0], last[0] + clause, "", pattern))
    if source.endswith(".") and target.endswith(".") and source.count(".") == 1:
        found.append(Change("full stop", ".", "", r"\.$"))
    return found


def cases(prefix: str, count: int, seed: int) -> list[tuple[str, tuple[str, str], list[Change]]]:
    """As many of each kind, and of two changes at once."""
    rng = random.Random(seed)
    pairs = sorted(
        dict(pair for document in read_parallel(prefix, "en", "de") for pair in zip(*document, strict=True)).items()
    )
    rng.shuffle(pairs)
    taken: Counter[str] = Counter()
    found = []
    for pair in pairs:
        source, target = pair
        if not 7 <= len(source.split()) <= 20 or re.search(r"[.!?] ", source + target):
            continue
        by_kind = {change.kind: change for change in changes_of(source, target, rng)}
        options = {kind: [change] for kind, change in by_kind.items()}
        if len(in_words := [it for it in by_kind.values() if not it.kind.startswith("clause")]) > 1:
            options["two"] = in_words[:2]
        if kinds := [kind for kind in options if taken[kind] < count]:
            taken[kind := min(kinds, key=taken.__getitem__)] += 1
            for change in options[kind]:
                pattern = r"\.$" if change.kind == "full stop" else rf"\b{change.old}\b"
                source = re.sub(pattern, change.new, source, count=1)
            found.append((source, pair, options[kind]))
    return found


def is_stale(text: str, change: Change) -> bool:
    has_new = change.fresh and re.search(change.fresh, text, re.IGNORECASE)
    return bool(re.search(change.stale, text, re.IGNORECASE)) and not has_new


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memories", nargs="+", metavar="PREFIX")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--count", type=int, default=25, help="cases of each kind from each memory")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--adapt", default="memory")
    parser.add_argument("--small", action="store_true", help="the memory has only the sentences that were changed")
    parser.add_argument("--keep", type=Path, help="a file for the translations")
    args = parser.parse_args()
    rows = []
    for prefix in args.memories:
        own = cases(prefix, args.count, args.seed)
        memory = dict(pair for _, pair, _ in own) if args.small else prefix
        translator = Translator("en", "de", model=args.model, memory=memory, adapt=args.adapt, context=0)
        for (source, (_, old), changes), segment in zip(
            own, translator.translate([case[0] for case in own]).segments, strict=True
        ):
            if "memory" in segment.repairs:  # the changed sentence is in the memory too
                continue
            words = [re.findall(r"\w+", text.lower()) for text in (old, segment.text)]
            stale = any(is_stale(segment.text, change) for change in changes)
            rows.append(
                {
                    "kind": changes[0].kind if len(changes) == 1 else "two changes",
                    "texts": [source, old, segment.text, *segment.flags, *segment.repairs],
                    "wording kept": Levenshtein.distance(*words) <= 3 * len(changes),
                    "old fact, flagged": stale and bool(segment.flags),
                    "old fact, unflagged": stale and not segment.flags,
                    "flagged otherwise": bool(segment.flags) and not stale,
                }
            )
    if args.keep:
        args.keep.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    columns = list(rows[0])[2:]
    print("| Change | Cases |", " | ".join(columns), "|")
    for kind in [*sorted({row["kind"] for row in rows}), "all"]:
        own_rows = [row for row in rows if kind in ("all", row["kind"])]
        print(f"| {kind} | {len(own_rows)} |", *(f"{sum(row[name] for row in own_rows)} |" for name in columns))


if __name__ == "__main__":
    main()
