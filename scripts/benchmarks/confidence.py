"""How well the confidence ranks lines by their chrF, beside the mean log-probability, and the fit of its weights."""

import argparse
import json
import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas
import sacrebleu
from terms import load_set

from dynfact import Translator
from dynfact.formats.parallel import ParallelDocument, read_parallel
from dynfact.translation import confidence, loop

_LINES_TOGETHER = 10  # of a set that has no documents


def translate(translator: Translator, documents: list[ParallelDocument]) -> list[dict]:
    """Each line that the model had a part in, with its chrF, and the signs and length of each of its sentences."""
    signs_of, by_text, signs, restore = {}, {}, confidence.signs, loop._restore

    def note_signs(sentences, memory):
        signs_of.update(zip(sentences, signs(sentences, memory), strict=True))
        return map(signs_of.get, sentences)

    def note_line(document, split, align):
        restored, drafted = restore(document, split, align), [it for it in split.sentences if it in signs_of]
        log_probs = [value for sentence in drafted for candidate in sentence.accepted for value in candidate.log_probs]
        by_text[restored.segment, restored.segment.confidence] = {
            "signs": list(map(signs_of.get, drafted)),
            "lengths": [len(sentence.source) + 1 for sentence in drafted],
            "log-probability": np.mean(log_probs or [0.0]),
        }
        return restored

    with patch.object(confidence, "signs", note_signs), patch.object(loop, "_restore", note_line):
        translations = translator.translate_documents([sources for sources, _ in documents])
    lines = [
        by_text[segment, segment.confidence]
        | {"document": number, "chrf": sacrebleu.sentence_chrf(segment.text, [reference]).score}
        | {name: getattr(segment, name) for name in ("source", "text", "flags", "repairs", "match")}
        for number, (translation, (_, references)) in enumerate(zip(translations, documents, strict=True))
        for segment, reference in zip(translation.segments, references, strict=True)
    ]
    return [line for line in lines if line["signs"]]


def lines_of(row: str, args: argparse.Namespace) -> list[dict]:
    """A row is a set, such as `news.dev` or `iate`, and any of the words `memory`, `glossary` and `tuned`."""
    kept = args.work / (re.sub(r"\W+", "-", f"confidence {row} {args.every}") + ".json")
    if not kept.exists():
        name, *words = row.split()
        options = {"model": args.tuned if "tuned" in words else args.model}
        folder = args.data / "memories" / name.partition(".")[0]
        if "memory" in words:
            options["memory"] = folder / "memory"
        if "glossary" in words:
            sources, references, options["glossary"], _ = load_set(args.data, name)
            runs = [slice(start, start + _LINES_TOGETHER) for start in range(0, len(sources), _LINES_TOGETHER)]
            documents, options["context"] = [(sources[run], references[run]) for run in runs], 0
        else:
            prefix = folder / name.partition(".")[2] if folder.exists() else args.data / "benchmarks" / name
            documents = read_parallel(str(prefix), "en", "de")
        kept.write_text(json.dumps(translate(Translator("en", "de", **options), documents[:: args.every])))
    return json.loads(kept.read_text())


def fit(sets: list[list[dict]]) -> np.ndarray:
    """Least squares on the lines without a flag. The slopes come from within each set, and all sets count alike."""
    tables = [
        np.array([[*np.average(it["signs"], 0, it["lengths"]), it["chrf"]] for it in lines if not it["flags"]])
        for lines in sets
    ]
    centred = np.vstack([(table - table.mean(0)) / len(table) ** 0.5 for table in tables])
    slopes = np.linalg.lstsq(centred[:, 1:-1], centred[:, -1], rcond=None)[0]
    means = np.mean([table.mean(0) for table in tables], 0)
    return np.array([means[-1] - means[1:-1] @ slopes, *slopes])


def confidence_of(line: dict) -> int:
    own = [confidence.on_scale(np.dot(list(confidence.WEIGHTS.values()), signs)) for signs in line["signs"]]
    return confidence.with_flags(round(np.average(own, weights=line["lengths"])), line["flags"])


def ranking(table: pandas.DataFrame) -> np.ndarray:
    """For each score, Spearman's correlation with chrF, and the share of the worst tenth in its lowest quarter."""
    ranks = table.rank(pct=True)
    scores = ranks[["log-probability", "confidence"]]
    return np.array([scores.corrwith(ranks.chrf), (scores[ranks.chrf <= 0.1] <= 0.25).mean()]).T


def cells(lines: list[dict]) -> list[str]:
    table = pandas.DataFrame(lines)[["document", "chrf", "log-probability"]]
    table["confidence"] = list(map(confidence_of, lines))
    documents, rng = list(table.groupby("document").indices.values()), np.random.default_rng(0)
    drawn = ([documents[it] for it in rng.integers(len(documents), size=len(documents))] for _ in range(500))
    gains = [np.diff(ranking(table.iloc[np.concatenate(own)])[:, 0]) for own in drawn]
    found, (low, high) = ranking(table), np.percentile(gains, [2.5, 97.5])
    gain = f"{found[1, 0] - found[0, 0]:+.3f} [{low:+.3f}, {high:+.3f}]".replace("-", "−")
    return [str(len(lines)), *(f"{correlation:.2f}, {share:.0%}" for correlation, share in found), gain]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds benchmarks/, memories/ and terms/")
    parser.add_argument("work", type=Path, help="keeps the translations")
    parser.add_argument("rows", nargs="+", help=lines_of.__doc__)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--tuned", help="a tuned model's folder")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth document")
    parser.add_argument("--fit", action="store_true", help="print the weights that suit these rows")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    sets = {row: lines_of(row, args) for row in args.rows}
    if args.fit:
        print(dict(zip(confidence.WEIGHTS, fit(list(sets.values())).round(1).tolist(), strict=True)))
    print("| | Lines | Mean log-probability | Confidence | Gain in correlation |")
    for row, lines in sets.items():
        print(f"| {row} | {' | '.join(cells(lines))} |")


if __name__ == "__main__":
    main()
