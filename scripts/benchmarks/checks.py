"""How often the checks of meaning object to human translations, and how many seeded faults they catch.

It needs no model. A fault is seeded into each line that can take it and that passes the checks as it is. Where a fault
goes is decided by plain patterns here, and not by the readers that are being measured.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from tabulate import tabulate

from dynfact.checks.amounts import lost_amounts
from dynfact.checks.comparison import Comparison
from dynfact.checks.untranslated import is_untranslated
from dynfact.formats.parallel import read_parallel
from dynfact.text.words import is_in_source_language

PAIR = ("en", "de")
SETS = [  # the name, the files, and which documents
    ("News, even", "benchmarks/news.dev", slice(0, None, 2)),
    ("News, odd", "benchmarks/news.dev", slice(1, None, 2)),
    ("Europarl", "benchmarks/europarl.dev", slice(None)),
    ("TED", "benchmarks/ted.dev", slice(None)),
]
VALUE_FLAGS = {"number", "time", "date", "unit", "amount"}
MONTHS = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember".split()
DAYS = "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag".split()
NUMERALS = "zwei drei vier fünf sechs sieben acht neun zehn elf zwölf zwanzig dreißig fünfzig".split()
UNITS = {
    **{"Meilen": "Kilometer", "Kilometer": "Meilen", "Meter": "Fuß", "Fuß": "Meter", "Zoll": "Zentimeter"},
    **{"Hektar": "Acres", "Tonnen": "Kilogramm", "Kilogramm": "Pfund", "Pfund": "Kilogramm", "Liter": "Gallonen"},
    **{"Stunden": "Minuten", "Minuten": "Stunden", "Tage": "Wochen", "Wochen": "Monate", "Monate": "Jahre"},
    **{"Jahre": "Monate", "Dollar": "Euro", "Euro": "Dollar"},
}
SCALES = {"Millionen": "Milliarden", "Milliarden": "Billionen", "Mio.": "Mrd.", "Mrd.": "Mio."}
NUMBER = rf"(?:\d|\b(?:{'|'.join(NUMERALS)}))"

Seed = Callable[[str, str, random.Random], str | None]


def replacing(pattern: str, new: Callable[[str, random.Random], str], if_source: str = "") -> Seed:
    """A seed that changes one match in the translation, or the match's group if it has one."""

    def seed(source: str, translation: str, rng: random.Random) -> str | None:
        places = [found.span(found.lastindex or 0) for found in re.finditer(pattern, translation)]
        if not (places and re.search(if_source, source, re.IGNORECASE)):
            return None
        start, end = rng.choice(places)
        return translation[:start] + new(translation[start:end], rng) + translation[end:]

    return seed


def another_of(words: list[str]) -> Seed:
    return replacing(rf"\b(?:{'|'.join(words)})\b", lambda old, rng: rng.choice([it for it in words if it != old]))


def swapping(table: dict[str, str]) -> Seed:
    table = table | {old + "n": new for old, new in table.items() if old.endswith(("e", "er"))}
    return replacing(rf"{NUMBER} ({'|'.join(map(re.escape, table))})(?!\w)", lambda old, _: table[old])


def leaving(count: int) -> Seed:
    """Words of the source take the place of as many at the same point of the translation."""

    def seed(source: str, translation: str, rng: random.Random) -> str | None:
        ours, theirs = source.split(), translation.split()
        if min(len(ours), len(theirs)) <= count:
            return None
        start = rng.randrange(len(ours) - count + 1)
        place = min(start * len(theirs) // len(ours), len(theirs) - count)
        left = ours[start : start + count]
        is_name = not any(word.islower() for word in left)
        return None if is_name else " ".join([*theirs[:place], *left, *theirs[place + count :]])

    return seed


def exchanging(source: str, translation: str, rng: random.Random) -> str | None:
    """Two numbers in digits change places."""
    numbers = list(re.finditer(r"(?<!\S)\d+(?:[.,]\d+)*(?![\w:-])", translation))
    if len(numbers) < 2:
        return None
    one, other = numbers[(first := rng.randrange(len(numbers) - 1))], numbers[first + 1]
    pieces = translation[: one.start()], other[0], translation[one.end() : other.start()], one[0]
    return None if one[0] == other[0] else "".join(pieces) + translation[other.end() :]


VALUES: dict[str, Seed] = {
    "A digit changed": replacing(r"\d", lambda old, rng: rng.choice("123456789".replace(old, ""))),
    "A number dropped": replacing(r"(?<!\S)\d[\d.,]*(?<![.,]) ", lambda *_: "", if_source=r"\d"),
    "A number in words changed": another_of(NUMERALS),
    "Millions changed": swapping(SCALES),
    "A time off by 12 hours": replacing(
        r"(?<![\d.:])(\d\d?)(?:[.:]\d\d)? Uhr", lambda old, _: str((int(old) + 12) % 24)
    ),
    "A month changed": another_of(MONTHS),
    "A weekday changed": another_of(DAYS),
    "A unit changed": swapping(UNITS),
}
OTHERS: dict[str, tuple[Seed, str]] = {
    "Two numbers swapped": (exchanging, "number"),
    "A negation lost": (
        replacing(r"\b(?:nicht |nie |k(?=ein))", lambda *_: "", if_source=r"\b(?:not|no|never|cannot)\b|n't"),
        "negation",
    ),
    "A negation added": (
        replacing(r"\b(?:ist|sind|war|hat|haben|hatte|wird|werden|wurde|kann|können) ", lambda old, _: old + "nicht "),
        "negation",
    ),
    "Four words left in English": (leaving(4), "untranslated"),
    "One word left in English": (leaving(1), "untranslated"),
    "The line left in English": (lambda source, *_: source, "untranslated"),
}


def flags_of(source: str, translation: str) -> set[str]:
    """As the loop and a translation model's back end find them."""
    flags = {"amount"} if lost_amounts(source, translation) else set(Comparison(source, translation, [], PAIR).faults)
    is_long_and_foreign = len(translation.split()) >= 6 and is_in_source_language(translation, PAIR)
    return flags | ({"untranslated"} if is_long_and_foreign or is_untranslated(source, translation, PAIR) else set())


def share(count: int, total: int, digits: int = 0) -> str:
    return f"{100 * count / total:.{digits}f}% of {total:,}" if total else ""


def measure(pairs: list[tuple[str, str]]) -> dict[str, str]:
    started = time.process_time()
    found = [flags_of(*pair) for pair in pairs]
    column = {"Milliseconds for a line": f"{1000 * (time.process_time() - started) / len(pairs):.1f}"}
    column["False alarms"] = share(sum(map(bool, found)), len(pairs), 1)
    for name, flags in [("values", VALUE_FLAGS), *((it, {it}) for it in ("negation", "untranslated", "invented"))]:
        column[f"… for {name}"] = f"{100 * sum(bool(own & flags) for own in found) / len(pairs):.1f}%"
    sound = [pair for pair, flags in zip(pairs, found, strict=True) if not flags]
    seeds = {name: (seed, VALUE_FLAGS) for name, seed in VALUES.items()}
    seeds |= {name: (seed, {flag}) for name, (seed, flag) in OTHERS.items()}
    caught, seeded = Counter[str](), Counter[str]()
    for name, (seed, flags) in seeds.items():
        rng = random.Random(name)
        for source, translation in sound:
            if faulty := seed(source, translation, rng):
                for row in {name, "All wrong values" if name in VALUES else name}:
                    seeded[row] += 1
                    caught[row] += bool(flags_of(source, faulty) & flags)
    return column | {name: share(caught[name], seeded[name]) for name in ["All wrong values", *seeds]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds benchmarks/")
    args, columns = parser.parse_args(), {}
    for name, prefix, chosen in SETS:
        documents = read_parallel(str(args.data / prefix), *PAIR)[chosen]
        columns[name] = measure([pair for document in documents for pair in zip(*document, strict=True)])
    rows = [[row, *(column[row] for column in columns.values())] for row in columns[SETS[0][0]]]
    print(tabulate(rows, ["", *columns], "github", disable_numparse=True))


if __name__ == "__main__":
    main()
