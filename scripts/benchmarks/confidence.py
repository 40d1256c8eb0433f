"""How well the confidence ranks the lines of dev sets by their chrF, and the fit of its weights."""

import argparse
import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas
import sacrebleu
from workshop import SETS, read_subset

from dynfact import Model, Translator
from dynfact.formats.parallel import ParallelDocument, read_parallel
from dynfact.translation import loop
from dynfact.translation import sentence as confidence


def translate(translator: Translator, documents: list[ParallelDocument]) -> list[dict]:
    """Each line with its chrF, and the signs of each of its sentences."""
    signs_of, lines = {}, []

    def note_signs(sentence):
        signs_of[sentence] = confidence.signs(sentence)
        return confidence.sentence_confidence(sentence)

    def note_line(sentences, flags):
        drafted = [sentence for sentence in sentences if not sentence.is_from_memory]
        log_probs = [value for sentence in drafted for candidate in sentence.accepted for value in candidate.log_probs]
        lines.append({"signs": list(map(signs_of.get, drafted)), "log-probability": np.mean(log_probs or [0.0])})
        return confidence.segment_confidence(sentences, flags)

    with patch.object(loop, "sentence_confidence", note_signs), patch.object(loop, "segment_confidence", note_line):
        translations = translator.translate_documents([sources for sources, _ in documents])
    segments = [segment for translation in translations for segment in translation.segments]
    references = [line for _, targets in documents for line in targets]
    for line, segment, reference in zip(lines, segments, references, strict=True):
        chrf = sacrebleu.sentence_chrf(segment.text, [reference]).score
        line |= {"chrf": chrf, "flags": segment.flags, "source": segment.source, "text": segment.text}
    return [line for line in lines if line["signs"]]


def lines_of(name: str, args: argparse.Namespace) -> list[dict]:
    kept = args.work / f"confidence.{name}.json"
    if not kept.exists():
        model = Model("en", "de", args.model)
        if name in SETS:
            translator, documents = Translator("en", "de", model=model), read_subset(args.data)[list(SETS).index(name)]
        elif name == "terms":
            translator = Translator("en", "de", model=model, glossary=args.data / "terms/wmt25.dev.glossary.tsv")
            documents = read_parallel(str(args.data / "terms/wmt25.dev"), "en", "de")
        else:
            folder = args.data / "memories" / name
            translator = Translator("en", "de", model=model, memory=folder / "memory")
            documents = read_parallel(str(folder / "dev"), "en", "de")[::2]
        kept.write_text(json.dumps(translate(translator, documents)))
    return json.loads(kept.read_text())


def fit(lines: list[dict]) -> np.ndarray:
    """Least squares, on the lines that are one sentence and have no flag."""
    single = [line for line in lines if len(line["signs"]) == 1 and not line["flags"]]
    signs, chrf = np.array([line["signs"][0] for line in single]), np.array([line["chrf"] for line in single])
    return np.linalg.lstsq(signs, chrf, rcond=None)[0]


def confidences(lines: list[dict], weights: np.ndarray) -> list[int]:
    means = [np.mean([confidence.on_scale(float(weights @ signs)) for signs in line["signs"]]) for line in lines]
    return [confidence.with_flags(round(own), line["flags"]) for own, line in zip(means, lines, strict=True)]


def ranking(lines: list[dict], scores: list[float]) -> str:
    """Spearman's correlation with chrF, and the share of the worst tenth that is in the least confident quarter."""
    ranks = pandas.DataFrame({"chrf": [line["chrf"] for line in lines], "score": scores}).rank(pct=True)
    found = (ranks.score[ranks.chrf <= 0.1] <= 0.25).mean()
    return f"{ranks.chrf.corr(ranks.score):.2f}, {found:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds benchmarks/ and memories/")
    parser.add_argument("work", type=Path, help="keeps the translations")
    parser.add_argument("sets", nargs="*", default=[*SETS, "libreoffice"], help="or terms, or a folder of memories/")
    parser.add_argument("--model", default="google-t5/t5-small")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    sets = {name: lines_of(name, args) for name in args.sets}
    everything = [line for lines in sets.values() for line in lines]
    print(dict(zip(confidence.WEIGHTS, fit(everything).round(1).tolist(), strict=True)))
    print("| | Lines | Mean log-probability | Confidence | Fitted without this set |")
    for name, lines in sets.items():
        others = [line for other, own in sets.items() if other != name for line in own]
        fits = [np.array(list(confidence.WEIGHTS.values())), fit(others or lines)]
        scores = [[line["log-probability"] for line in lines], *(confidences(lines, weights) for weights in fits)]
        print(f"| {name} | {len(lines)} | {' | '.join(ranking(lines, own) for own in scores)} |")


if __name__ == "__main__":
    main()
