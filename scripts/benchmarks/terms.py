"""The tables on terms in docs/results.md."""

import argparse
import ast
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

import sacrebleu

from dynfact import TermLearning, Translator
from dynfact.backends.protocol import Query
from dynfact.languages.morphology import tag
from dynfact.terms.glossary import Glossary, Term
from dynfact.terms.glossary_files import read_glossary
from dynfact.terms.occurrences import count_term, occurrences, recall_counts
from dynfact.translation.document_state import DocumentState
from dynfact.translation.loop import translate_segments

PAIR = ("en", "de")


def lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")


def load_set(data: Path, name: str) -> tuple[list[str], list[str], Path, list[list[Term]]]:
    """Sources, references, a glossary file, and the terms that each sentence is scored on."""
    if name == "wmt25":
        path = data / "terms/wmt25.dev.glossary.tsv"
        sources, references = (lines(data / f"terms/wmt25.dev.{language}") for language in PAIR)
    else:
        rows = [line.rstrip("\t").split("\t") for line in lines(data / "terms/iate.414.terminology.tsv")]
        sides = (lines(data / f"terms/newstest2017.{language}") for language in PAIR)
        sources, references = ([side[int(row[1]) - 1] for row in rows] for side in sides)
        path = Path(tempfile.mkdtemp(), "iate.tsv")
        path.write_text("".join(f"{a}\t{b}\n" for row in rows for a, b in zip(row[2::2], row[3::2], strict=True)))
    glossary: Glossary = read_glossary(path, PAIR)
    return sources, references, path, [[it.term for it in glossary.find(source, True)] for source in sources]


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


def has_split_compound(terms: list[Term], text: str) -> bool:
    """Whether a term stands beside a noun with only a space between. Names do too, so this is an upper bound."""
    words = tag(text, "de")
    for term in terms:
        for place in occurrences(term, text, "de", "stem"):
            start, end = min(place)[0], max(place)[1]
            for first, second in pairwise(words):
                is_beside = first.start < end == first.end or second.start <= start < second.end
                are_nouns = first.tag == second.tag == "NN" and first.text[0].isupper() and second.text[0].isupper()
                if is_beside and are_nouns and second.start == first.end + 1:
                    return True
    return False


def glossary_table(args: argparse.Namespace) -> None:
    sources, references, path, terms = args.loaded
    systems = {"reference": references, **{file.name: lines(file) for file in args.others}}
    for label, glossary in {"plain": None, "glossary": path}.items() if args.model else ():
        translator = Translator(*PAIR, model=args.model, context=args.context, precision="fp32", glossary=glossary)
        started = time.process_time()
        systems[label] = translator.translate(sources).lines
        print(f"{label}: {time.process_time() - started:.0f} processor seconds", flush=True)
        if args.keep:
            (args.keep / f"{args.set}.{label}.de").write_text("".join(text + "\n" for text in systems[label]))
    objections = judged(args.judge, [text for texts in systems.values() for text in texts]) if args.judge else None
    for label, texts in systems.items():
        bleu, chrf = (score(texts, [references]).score for score in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf))
        print(
            f"{label}: recall {recall(terms, texts)}, shared {shared_recall(terms, references, texts)},",
            f"exact {recall(terms, texts, 'exact')}, BLEU {bleu:.2f}, chrF {chrf:.2f},",
            f"lines with a noun beside a term {sum(map(has_split_compound, terms, texts))},",
            f"lines objected to {sum(map(bool, islice(objections, len(texts)))) if objections else 'not judged'}",
        )


def judged(program: Path, texts: list[str]) -> Iterator[str]:
    """The program reads lines, and prints its objections to each on a line."""
    asked = "".join(text + "\n" for text in texts)
    return iter(subprocess.run([program], input=asked, capture_output=True, text=True, check=True).stdout.split("\n"))


def learning_table(args: argparse.Namespace) -> None:
    """A term is taught by the first sentence that has it. Later ones are translated with no glossary and no update."""
    sources, references, path, terms = args.loaded
    seen, teaching = set(), []
    repeated = {term for own in terms for term in own if sum(term in other for other in terms) > 1}
    for index, own in enumerate(terms):
        teaching += [index] * bool(set(own) & repeated - seen)
        seen |= set(own)
    later = [index for index, own in enumerate(terms) if index not in teaching and set(own) & repeated]
    wanted = [[term for term in terms[index] if term in repeated] for index in later]
    glossary = read_glossary(path, PAIR)
    news = zip(*(lines(args.data / f"benchmarks/news.dev.{language}") for language in PAIR), strict=True)
    free = [pair for pair in news if 5 < len(pair[0].split()) < 20 and not glossary.find(pair[0])][: args.bystanders]
    print(f"{len(teaching)} sentences teach, {len(later)} test, {len(free)} have no terms")
    for row in args.rows or ["{'steps': 0}", "{}"]:
        settings = {"trigger": "missed"} | ast.literal_eval(row)
        model = settings.pop("model", args.model)
        translator = Translator(*PAIR, model=model, context=0, glossary=path, adapt=TermLearning(**settings))
        state = DocumentState(translator._resources)  # the test is of its weights alone, which the API never shows
        if state.learner.settings.update.steps:
            translate_segments({state: [[sources[index]] for index in teaching]})
        asked = [*(sources[index] for index in later), *(source for source, _ in free)]
        texts = [found[0].text for found in state.backend.draft([[Query(source)] for source in asked])]
        on_terms = sacrebleu.corpus_bleu(texts[: len(later)], [[references[index] for index in later]]).score
        on_others = sacrebleu.corpus_bleu(texts[len(later) :], [[reference for _, reference in free]]).score
        figures = f"recall {recall(wanted, texts[: len(later)])}, BLEU {on_terms:.2f}; without terms {on_others:.2f}"
        print(f"{row}: {figures}; {state.learner.report}", flush=True)


def latency_table(args: argparse.Namespace) -> None:
    """One sentence at a time, as in the paper, and with no glossary. The settings take turns at each sentence."""
    choices = {"off": {"trigger": "missed"}, "monitor": {"steps": 0}, "token": {"trigger": "token"}, "sentence": {}}
    # Some uncertain sentences have nothing to retrieve, so this rate makes near 18% update.
    settings = (TermLearning(window=1, rate=0.23, **it) for it in choices.values())
    translators = [Translator(*PAIR, model=args.model, context=0, term_repairs=False, adapt=it) for it in settings]
    talk = [line for line in lines(args.data / "benchmarks/ted.dev.en") if line != "<d>"][: args.sentences]
    states, seconds = [DocumentState(translator._resources) for translator in translators], [0.0] * len(translators)
    for source in talk:
        for index, state in enumerate(states):
            started = time.perf_counter()
            translate_segments({state: [[source]]})
            seconds[index] += time.perf_counter() - started
    for name, state, own in zip(choices, states, seconds, strict=True):
        print(f"{name}: {own:.1f} s, {own / seconds[0]:.2f} times; {state.learner.report}")


def main() -> None:
    tables = {"glossary": glossary_table, "learning": learning_table, "latency": latency_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds terms/ and benchmarks/")
    parser.add_argument("table", choices=list(tables))
    parser.add_argument("--set", choices=["wmt25", "iate"], default="wmt25")
    parser.add_argument("--model", default="google-t5/t5-small", help="glossary: '' only scores --others")
    parser.add_argument("--context", type=int, default=0)
    parser.add_argument("--sentences", type=int, help="use only the first so many")
    parser.add_argument("--bystanders", type=int, default=200, help="learning: sentences without terms")
    parser.add_argument("--rows", nargs="+", help="learning: for each row, a dictionary of settings and maybe a model")
    parser.add_argument("--keep", type=Path, help="a folder for the translations")
    parser.add_argument("--others", type=Path, nargs="+", default=[], help="glossary: finished translations to score")
    parser.add_argument("--judge", type=Path, help="glossary: a program that checks the grammar of German lines")
    args = parser.parse_args()
    args.loaded = [it[: args.sentences] if isinstance(it, list) else it for it in load_set(args.data, args.set)]
    tables[args.table](args)


if __name__ == "__main__":
    main()
