"""The memory store's speed and recall, and how well a previous translation is aligned.

    python scripts/benchmarks/memory_store.py DATA WORK [--pairs 1000000] [--only plain|store|previous]

DATA holds `memories/`, `train-ende/` and `benchmarks/`, with line-aligned files `NAME.en` and `NAME.de`.
"""

import argparse
import random
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dynfact.memory.codes import readable, remembered
from dynfact.memory.previous import Previous
from dynfact.memory.translation_memory import Memory, MemoryEntry, open_memory
from dynfact.text.diff import Wording, as_percent
from dynfact.text.markup import Parts
from dynfact.text.words import fold, tokens_of, words_of

PAIR = ("en", "de")
DOMAINS = ["libreoffice", "wesnoth", "handbook"]
Pairs = list[tuple[str, str]]

_IMPORT = """
import sys, pathlib, dynfact.memory.upkeep as upkeep
upkeep.add_files(pathlib.Path(sys.argv[1]), [pathlib.Path(sys.argv[2])], ("en", "de"))"""


def read_pairs(source: Path) -> Pairs:
    sides = [path.read_text(encoding="utf-8").split("\n") for path in (source, source.with_suffix(".de"))]
    return [(text, target) for text, target in zip(*sides, strict=True) if text.strip() not in ("", "<d>") and target]


def edited(text: str, share: float, words: list[str], chance: random.Random) -> str:
    """A share of the words is replaced, dropped or added to. New words come as often as they do in `words`."""
    result = []
    for word in text.split():
        if chance.random() >= share:
            result.append(word)
        elif (kind := chance.random()) < 0.1:
            result.append(f"{chance.choice(words)[:4]}{chance.randrange(10_000)}")  # vocabularies never stop growing
        elif kind < 0.65:
            result.append(chance.choice(words))
        elif kind < 0.85:
            result += [word, chance.choice(words)]
    return " ".join(result) or text


def grown(real: Pairs, chance: random.Random) -> Iterator[tuple[str, str]]:
    """The real pairs, and then revisions of them, and crosses between two neighbours' halves."""
    yield from real
    words = [[word for pair in real for word in pair[side].split()] for side in (0, 1)]
    while True:
        index, share = chance.randrange(len(real)), chance.uniform(0.1, 0.6)
        texts = list(real[index])
        if chance.random() < 0.5:
            other = real[(index + chance.randrange(1, 500)) % len(real)]
            texts = [
                text[: len(text) // 2].rpartition(" ")[0] + " " + _second_half(other[side])
                for side, text in enumerate(texts)
            ]
        yield edited(texts[0], share, words[0], chance), edited(texts[1], share, words[1], chance)


def _second_half(text: str) -> str:
    words = text.split()
    return " ".join(words[len(words) // 2 :])


def write_tmx(path: Path, pairs: Iterator[tuple[str, str]], chance: random.Random) -> None:
    """Every unit has a date, an author and a property, and one in ten has tags."""
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4"><header srclang="en"/><body>\n')
        for pair in pairs:
            date, has_tags = f"{chance.randint(2005, 2024)}0{chance.randint(1, 9)}15T120000Z", chance.random() < 0.1
            file.write(
                f'<tu changedate="{date}" changeid="t{chance.randrange(20)}"><prop type="x-job">{date[:6]}</prop>\n'
            )
            for language, text in zip(PAIR, pair, strict=True):
                words = escape(text).split()
                if has_tags and words:
                    words[0] = f'<bpt i="1">&lt;b&gt;</bpt>{words[0]}<ept i="1">&lt;/b&gt;</ept>'
                file.write(f'<tuv xml:lang="{language}"><seg>{" ".join(words)}</seg></tuv>\n')
            file.write("</tu>\n")
        file.write("</body></tmx>\n")


def report_times(name: str, look_up: Callable[[str], object], texts: list[str]) -> None:
    times, began = [], time.process_time()
    for text in texts:
        started = time.perf_counter()
        look_up(text)
        times.append(1000 * (time.perf_counter() - started))
    high = statistics.quantiles(times, n=100)
    print(f"{name}: mean {statistics.mean(times):.2f} ms, 95% under {high[94]:.2f}, 99% under {high[98]:.2f}", end="; ")
    print(f"{1000 * (time.process_time() - began) / len(texts):.2f} ms of processor time")


def report_look_ups(memory: Memory, queries: dict[str, list[str]]) -> None:
    texts = [text for group in queries.values() for text in group]
    report_times("matches", partial(memory.matches, count=4), texts)
    report_times("exact", lambda text: memory.exact([text], _no_aligner), texts)
    report_times("with_phrase", lambda text: memory.with_phrase(words_of(text)[:2], 4), texts)
    scan = FullScan(memory)
    for name, group in queries.items():
        results = [(scan.best(text), [match.percent for match in memory.matches(text, 1)] or [0]) for text in group]
        for low, high in [(71, 100), (50, 70)]:
            hits = [found[0] >= best for best, found in results if low <= best <= high]
            print(f"best match found, {name}, {low} to {high}%: {sum(hits)} of {len(hits)}", flush=True)


def _no_aligner(source: str, target: str) -> np.ndarray:
    return np.ones((len(target), len(source)))


class FullScan:
    """Compares a text with every source. A token is one character here, which rapidfuzz compares fastest."""

    def __init__(self, memory: Memory) -> None:
        with memory.stores[-1].reading() as connection:
            self._sources = [text for (text,) in connection.execute("SELECT text FROM sources")]
        self._letters: dict[str, str] = {}
        self._spelt = list(map(self._spell, self._sources))

    def _spell(self, text: str) -> str:
        return "".join(
            self._letters.setdefault(token, chr(len(self._letters) % 0x110000)) for token in tokens_of(fold(text))
        )

    def best(self, text: str) -> int:
        """Ignoring case can only raise a score, so the scan may stop where that falls below the best."""
        text, best = readable(remembered([text])), 0.0
        wording, scorer = Wording(text), Levenshtein.normalized_similarity
        for _, bound, index in process.extract(
            self._spell(text), self._spelt, scorer=scorer, score_cutoff=0.5, limit=None
        ):
            if bound <= best:
                break
            best = max(best, wording.share(self._sources[index]))
        return as_percent(best)


def queries_for(data: Path, real: Pairs, domains: list[str], chance: random.Random) -> dict[str, list[str]]:
    held_out = [text for name in domains for text, _ in read_pairs(data / "memories" / name / "dev.en")]
    words = [word for text, _ in real for word in text.split()]
    revised = [edited(text, chance.uniform(0.1, 0.4), words, chance) for text, _ in chance.sample(real, 500)]
    return {"held-out lines": held_out, "edited lines": revised}


def measure_plain(data: Path) -> None:
    path, times = data / "memories/libreoffice/memory.en", []
    for _ in range(3):
        started = time.perf_counter()
        memory = open_memory([path], PAIR)
        times.append(time.perf_counter() - started)
    print(f"{len(memory)} pairs from plain text: opened in {statistics.median(times):.2f} s")
    report_look_ups(memory, queries_for(data, read_pairs(path), DOMAINS[:1], random.Random(1)))


def measure_store(data: Path, work: Path, size: int) -> None:
    files = [*data.glob("memories/*/memory.en"), *data.glob("train-ende/*.en"), *data.glob("benchmarks/*.en")]
    real, chance = [pair for path in sorted(files) for pair in read_pairs(path)], random.Random(1)
    tmx, store = work / f"{size}.tmx", work / f"{size}.store"
    if not store.exists():
        write_tmx(tmx, islice(grown(real, chance), size), chance)
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", _IMPORT, store, tmx], check=True)
        usage, seconds = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - started
        print(f"import of {size} units ({len(real)} real, {tmx.stat().st_size >> 20} MB): {seconds:.0f} s", end=", ")
        print(f"{usage.ru_utime + usage.ru_stime:.0f} s of processor time, {usage.ru_maxrss >> 10} MB at most")
    started = time.perf_counter()
    memory = open_memory([store], PAIR)
    print(f"{len(memory)} entries, {store.stat().st_size >> 20} MB: opened in {time.perf_counter() - started:.4f} s")
    report_look_ups(memory, queries_for(data, real[:size], DOMAINS, random.Random(2)))


def measure_previous(data: Path, work: Path) -> None:
    """Of the translation's lines, 2% are dropped, 2% merged with the next, and 2% have an unrelated one added."""
    for name in DOMAINS:
        pairs, chance = read_pairs(data / "memories" / name / "dev.en"), random.Random(1)
        others = [target for _, target in read_pairs(data / "memories" / name / "memory.en")]
        translation = ""
        for _, target in pairs:
            changes = ["", f"{target} ", f"{target}\n{chance.choice(others)}\n", f"{target}\n"]
            translation += chance.choices(changes, [2, 2, 2, 94])[0]
        for kind, text in [("changed", translation), ("unrelated", "\n".join(others[: len(pairs)]))]:
            (work / "old.en").write_text("\n".join(source for source, _ in pairs), encoding="utf-8")
            (work / "old.de").write_text(text, encoding="utf-8")
            started = time.perf_counter()
            entries = Previous(work / "old.en", work / "old.de", PAIR).entries
            print(f"{name}, {kind}: {time.perf_counter() - started:.2f} s, {_judged(entries, pairs)}")


def _judged(entries: list[MemoryEntry], pairs: Pairs) -> str:
    """An entry is wrong unless its source and its target lie within one true pair of lines."""
    truth = [(_words([source]), _words([target])) for source, target in pairs]
    found = [(_words(entry.source), _words(entry.target)) for entry in entries]
    wrong = sum(not any(source in one and target in other for one, other in truth) for source, target in found)
    paired = len(set(found) & set(truth))
    return f"{paired} of {len(set(truth))} lines paired, {wrong} of {len(entries)} entries wrong"


def _words(parts: Parts) -> str:
    return " ".join(words_of(readable(remembered(parts))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="a folder for the store, which a later run uses again")
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["plain", "store", "previous"])
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    if args.only in (None, "plain"):
        measure_plain(args.data)
    if args.only in (None, "previous"):
        measure_previous(args.data, args.work)
    if args.only in (None, "store"):
        measure_store(args.data, args.work, args.pairs)


if __name__ == "__main__":
    main()
