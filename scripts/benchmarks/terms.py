"""The tables on terms in docs/results.md. Each row is printed as soon as it is measured."""

import argparse
import ast
import tempfile
import time
from pathlib import Path

import sacrebleu

from dynfact import TermLearning, Translator
from dynfact.backends.protocol import Query
from dynfact.terms.glossary import Glossary, Term
from dynfact.terms.glossary_files import read_glossary
from dynfact.terms.occurrences import recall_counts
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


def run(label: str, args: argparse.Namespace, model: str | None = None, **options) -> tuple[Translator, list[str]]:
    sources, references, path, terms = args.loaded
    options.setdefault("glossary", path)
    translator = Translator(*PAIR, model=model or args.model, context=args.context, precision=args.precision, **options)
    started = time.perf_counter()
    translation = translator.translate(sources)
    seconds, texts = time.perf_counter() - started, translation.lines
    bleu, chrf = (score(texts, [references]).score for score in (sacrebleu.corpus_bleu, sacrebleu.corpus_chrf))
    figures = f"recall {recall(terms, texts)}, exact {recall(terms, texts, 'exact')}, BLEU {bleu:.2f}, chrF {chrf:.2f}"
    print(f"{label}: {figures}, {seconds:.0f} s; {translation.learning or ''}", flush=True)
    if args.keep:
        (args.keep / f"{args.set}.{label}.de").write_text("".join(text + "\n" for text in texts))
    return translator, texts


def glossary_table(args: argparse.Namespace) -> None:
    print("reference: recall", recall(args.loaded[3], args.loaded[1]))
    run("plain", args, glossary=None)
    run("glossary", args)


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
        if state.learner.settings.steps:
            translate_segments({state: [[sources[index]] for index in teaching]})
        asked = [*(sources[index] for index in later), *(source for source, _ in free)]
        texts = [found[0].text for found in state.backend.draft([[Query(source)] for source in asked])]
        on_terms = sacrebleu.corpus_bleu(texts[: len(later)], [[references[index] for index in later]]).score
        on_others = sacrebleu.corpus_bleu(texts[len(later) :], [[reference for _, reference in free]]).score
        figures = f"recall {recall(wanted, texts[: len(later)])}, BLEU {on_terms:.2f}; without terms {on_others:.2f}"
        print(f"{row}: {figures}; {state.learner.report}", flush=True)


def prompt_table(args: argparse.Namespace) -> None:
    run("plain", args, glossary=None)
    run("prompt", args, term_repairs=False)
    run("adadpi", args, term_repairs=False, adapt="terms")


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
    tables = {"glossary": glossary_table, "learning": learning_table, "prompt": prompt_table, "latency": latency_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds terms/ and benchmarks/")
    parser.add_argument("table", choices=list(tables))
    parser.add_argument("--set", choices=["wmt25", "iate"], default="wmt25")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--context", type=int, default=0)
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--sentences", type=int, help="use only the first so many")
    parser.add_argument("--bystanders", type=int, default=200, help="learning: sentences without terms")
    parser.add_argument("--rows", nargs="+", help="learning: for each row, a dictionary of settings and maybe a model")
    parser.add_argument("--keep", type=Path, help="a folder for the translations")
    args = parser.parse_args()
    args.loaded = [it[: args.sentences] if isinstance(it, list) else it for it in load_set(args.data, args.set)]
    tables[args.table](args)


if __name__ == "__main__":
    main()
