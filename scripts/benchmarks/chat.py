"""The tables on a chat model in docs/results.md. Translations are kept in WORK, so a second run goes on.

It takes short sentences and no context, since a chat model is slow on a processor.
"""

import argparse
import json
import time
from functools import cache
from pathlib import Path
from random import Random

import sacrebleu

from dynfact import Model, TermLearning, Translator
from dynfact.formats.parallel import read_parallel
from dynfact.memory.translation_memory import open_memory
from dynfact.terms.glossary_files import read_glossary
from dynfact.terms.occurrences import recall_counts

PAIR = ("en", "de")
WORDS = range(4, 10)
NEAR = range(50, 100)  # percent


def short_pairs(prefix: Path) -> list[tuple[str, str]]:
    pairs = dict(pair for document in read_parallel(str(prefix), *PAIR) for pair in zip(*document, strict=True))
    return [(source, target) for source, target in pairs.items() if len(source.split()) in WORDS]


def translate(args: argparse.Namespace, row: str, sources: list[str], **options: object) -> dict:
    """Term repairs are off, so that a term is there only if the model wrote it."""
    path = args.work / f"{Path(args.model).name}.{args.precision}.{args.table}.{len(sources)}.{row}.json"
    if not path.exists():
        translator = Translator(*PAIR, model=load(args.model, args.precision), context=0, term_repairs=False, **options)
        started = time.process_time()
        translation = translator.translate(sources)
        found = {"seconds": time.process_time() - started, "learning": str(translation.learning or "")}
        found |= {"sources": sources, "lines": translation.lines, "flags": [it.flags for it in translation.segments]}
        path.write_text(json.dumps(found, ensure_ascii=False, indent=1), encoding="utf-8")
    return json.loads(path.read_text(encoding="utf-8"))


@cache
def load(name: str, precision: str) -> Model:
    return Model(*PAIR, name, precision=precision)


def figures(found: dict, references: list[str]) -> str:
    chrf, flagged = sacrebleu.corpus_chrf(found["lines"], [references]).score, sum(map(bool, found["flags"]))
    return f"chrF {chrf:.1f}, {flagged} of {len(references)} flagged, {found['seconds']:.0f} s {found['learning']}"


def terms_table(args: argparse.Namespace) -> None:
    """The first short sentences of WMT25 dev that have a term."""
    path = args.data / "terms/wmt25.dev.glossary.tsv"
    glossary = read_glossary(path, PAIR)
    pairs = [pair for pair in short_pairs(args.data / "terms/wmt25.dev") if glossary.find(pair[0], True)]
    sources, references = map(list, zip(*pairs[: args.sentences], strict=True))
    terms = [[match.term for match in glossary.find(source, True)] for source in sources]
    rows = {"plain": {}, "prompt": {"glossary": path}, "adadpi": {"glossary": path, "adapt": TermLearning()}}
    for row in args.rows or rows:
        found = translate(args, row, sources, **rows[row])
        counts = [recall_counts(own, line, "de", "stem") for own, line in zip(terms, found["lines"], strict=True)]
        print("{}: {} of {} terms, {}".format(row, *map(sum, zip(*counts, strict=True)), figures(found, references)))


def memory_table(args: argparse.Namespace) -> None:
    """A seeded sample of LibreOffice's short test sentences that have a near match. The control copies that match."""
    folder = args.data / "memories/libreoffice"
    memory, pairs = open_memory([folder / "memory"], PAIR), short_pairs(folder / "test")
    Random(0).shuffle(pairs)
    matched = [(*pair, match.target) for pair in pairs for match in memory.matches(pair[0], 1) if match.percent in NEAR]
    sources, references, copies = map(list, zip(*matched[: args.sentences], strict=True))
    print(f"{len(matched)} of {len(pairs)} short sentences have a near match")
    print(f"the best match, copied: chrF {sacrebleu.corpus_chrf(copies, [references]).score:.1f}")
    rows = {"plain": {}, "memory": {"memory": folder / "memory"}}
    for row in args.rows or rows:
        print(f"{row}: {figures(translate(args, row, sources, **rows[row]), references)}")


def main() -> None:
    tables = {"terms": terms_table, "memory": memory_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds terms/ and memories/")
    parser.add_argument("work", type=Path, help="a folder for the translations")
    parser.add_argument("table", choices=list(tables))
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--sentences", type=int, default=16)
    parser.add_argument("--rows", nargs="+", help="only these rows of the table")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    tables[args.table](args)


if __name__ == "__main__":
    main()
