"""The table on glossaries in docs/results-translating.md."""

import argparse
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import regex
import sacrebleu

from dynfact import Translator
from dynfact.languages.morphology import tag
from dynfact.terms.glossary import Glossary, Term
from dynfact.terms.glossary_files import read_glossary
from dynfact.terms.occurrences import count_term, find_term, recall_counts

PAIR = ("en", "de")


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def load_set(data: Path, name: str) -> tuple[list[str], list[str], Path, list[list[Term]]]:
    """Sources, references, a glossary file, and the terms that each sentence is scored on."""
    if name == "wmt25":
        path = data / "terms/wmt25.dev.glossary.tsv"
        sources, references = (lines(data / f"terms/wmt25.dev.{language}") for language in PAIR)
    elif name.startswith("libreoffice"):
        folder, path = data / "memories/libreoffice", Path(tempfile.mkdtemp(), "libreoffice.tsv")
        path.write_text("".join(f"{a}\t{b}\n" for a, b in headings(folder).items()))
        pairs = zip(*(lines(folder / f"{name.partition('.')[2]}.{language}") for language in PAIR), strict=True)
        known = read_glossary(path, PAIR)
        wanted = [pair for pair in dict(pairs).items() if 2 < len(pair[0].split()) < 20 and known.find(pair[0])]
        sources, references = map(list, zip(*random.Random(1).sample(wanted, len(wanted)), strict=True))
    else:
        rows = [line.rstrip("\t").split("\t") for line in lines(data / "terms/iate.414.terminology.tsv")]
        sides = (lines(data / f"terms/newstest2017.{language}") for language in PAIR)
        sources, references = ([side[int(row[1]) - 1] for row in rows] for side in sides)
        path = Path(tempfile.mkdtemp(), "iate.tsv")
        path.write_text("".join(f"{a}\t{b}\n" for row in rows for a, b in zip(row[2::2], row[3::2], strict=True)))
    glossary: Glossary = read_glossary(path, PAIR)
    return sources, references, path, [[it.term for it in glossary.find(source, True)] for source in sources]


def headings(folder: Path) -> dict[str, str]:
    """A glossary of the memory's entries that are one English noun in the singular, and one other German noun."""
    pairs = zip(*(lines(folder / f"memory.{language}") for language in PAIR), strict=True)
    single = ((a.lower(), b) for a, b in pairs if a != b and regex.fullmatch(r"\p{Lu}\p{Ll}{3,} " * 2, f"{a} {b} "))
    return {a: b for a, b in single if tag(f"the {a}", "en")[1].tag == "NN1" and tag(f"die {b}", "de")[1].tag == "NN"}


def side_by_side(terms: list[Term], text: str) -> bool:
    """Whether a term's noun has another noun beside it, with only a space between them."""
    spans = [span for term in terms if " " not in term.targets[0] for span in find_term(term, text, "de")]
    nouns = [it for it in tag(text, "de") if it.tag.startswith(("NN", "NE", "FM")) and it.text[0].isupper()]
    pairs = [(first, second) for first, second in pairwise(nouns) if text[first.end : second.start] == " "]
    return any(first.start <= start < second.end for first, second in pairs for start, _ in spans)


def recall(terms: list[list[Term]], texts: list[str], strictness: str = "stem") -> str:
    counts = [recall_counts(own, text, "de", strictness) for own, text in zip(terms, texts, strict=True)]
    found, wanted = map(sum, zip(*counts, strict=True))
    return f"{100 * found / wanted:.1f} ({found}/{wanted})"


def shared_recall(terms: list[list[Term]], references: list[str], texts: list[str]) -> str:
    """Of the terms that the reference uses too."""
    shared = [
        [term for term in set(own) for _ in range(min(own.count(term), count_term(term, reference, "de", "stem")))]
        for own, reference in zip(terms, references, strict=True)
    ]
    return recall(shared, texts)


def glossary_table(args: argparse.Namespace) -> None:
    sources, references, path, terms = args.loaded
    systems = {"reference": references, **{file.name: lines(file) for file in args.others}}
    for label, glossary in {"plain": None, "glossary": path}.items() if args.model else ():
        translator = Translator(*PAIR, model=args.model, context=args.context, precision="fp32", glossary=glossary)
        started = time.process_time()
        systems[label] = translator.translate(sources).lines
        print(f"{label}: {time.process_time() - started:.0f} processor seconds", flush=True)
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
            (args.keep / f"{args.set}.{label}.de").write_text("".join(text + "\n" for text in systems[label]))
    objections = judged(args.judge, [text for texts in systems.values() for text in texts]) if args.judge else None
    for label, texts in systems.items():
        bleu, chrf = (score(texts, [references]).score for score in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf))
        rows = zip(terms, texts, references, strict=True)
        split = [text for own, text, reference in rows if side_by_side(own, text) and not side_by_side(own, reference)]
        print(
            f"{label}: recall {recall(terms, texts)}, shared {shared_recall(terms, references, texts)},",
            f"exact {recall(terms, texts, 'exact')}, BLEU {bleu:.2f}, chrF {chrf:.2f},",
            f"nouns side by side in {len(split)} of {len(texts)} lines,",
            f"lines objected to {sum(map(bool, islice(objections, len(texts)))) if objections else 'not judged'}",
        )


def judged(program: Path, texts: list[str]) -> Iterator[str]:
    """The program reads lines, and prints its objections to each on a line."""
    asked = "".join(text + "\n" for text in texts)
    return iter(subprocess.run([program], input=asked, capture_output=True, text=True, check=True).stdout.split("\n"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds terms/")
    parser.add_argument("--set", choices=["wmt25", "iate", "libreoffice.dev", "libreoffice.test"], default="wmt25")
    parser.add_argument("--model", default="google-t5/t5-small", help="'' only scores --others")
    parser.add_argument("--context", type=int, default=0)
    parser.add_argument("--sentences", type=int, help="use only the first so many")
    parser.add_argument("--keep", type=Path, help="a folder for the translations")
    parser.add_argument("--others", type=Path, nargs="+", default=[], help="finished translations to score")
    parser.add_argument("--judge", type=Path, help="a program that checks the grammar of German lines")
    args = parser.parse_args()
    args.loaded = [it[: args.sentences] if isinstance(it, list) else it for it in load_set(args.data, args.set)]
    glossary_table(args)


if __name__ == "__main__":
    main()
