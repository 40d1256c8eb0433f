"""The tables on t5-small in docs/results-research.md. Each trains what it needs; a second run goes on."""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from measuring import bleu_tally, change, difference, loss_tally
from tabulate import tabulate
from workshop import SETS, Recipe, Run, Workshop, read_set, read_subset

from dynfact import Denoising
from dynfact.decoding.settings import SearchSettings
from dynfact.metrics.evaluation import Comparison
from dynfact.metrics.registry import Tally

CONTROLS = {"The document": {}, "Another document": {"other": True}, "Fake targets": {"task": "fake"}}
COPIES = [1, 5, 15]
PLAIN = {"copies": 0, "context": 0}
REHEARSED = {"lr": 0.05, "dropout": 0.0, "layers": 2}


def recipes(updates: int) -> dict[str, Recipe]:
    def recipe(parent: str | None, task: str, rate: float, steps: int, flags: str = "") -> Recipe:
        return Recipe(
            parent,
            f"--task document_{task} --arch dynfact_doct --lr {rate} --max-update {steps} --max-tokens 1000 "
            "--optimizer adam --adam-betas '(0.9, 0.98)' --clip-norm 1 --lr-scheduler inverse_sqrt --warmup-updates 20 "
            f"--dropout 0 --attention-dropout 0 --activation-dropout 0 {flags}",
        )

    found, alone = {}, "--freeze-translator --adapter-layers 2"
    found["doct"] = recipe(None, "translation", 3e-4, updates)
    found["doct-adapter"] = recipe("doct", "denoising", 2e-3, 2 * updates, alone)
    found["alternating"] = recipe(None, "denoising", 3e-4, 2 * updates, "--adapter-layers 2")
    rehearse = f"{alone} --rehearse "
    rehearse += " ".join(f"--adapt-{name} {value}" for name, value in REHEARSED.items())
    found["rehearsed"] = recipe("doct-adapter", "denoising", 5e-4, updates, rehearse)
    found["rates"] = recipe("doct-adapter", "denoising", 5e-4, updates, f"{rehearse} --learn-adapt-rates")
    return found


@dataclass
class Study:
    """Each public table first asks for all its runs, so that they go side by side."""

    workshop: Workshop
    threads: ThreadPoolExecutor
    test_sets: Sequence[str]
    test_beam: int

    def results(self, runs: list[Run]) -> list[dict]:
        return list(self.threads.map(self.workshop.result, runs))

    def bleu(self, run: Run, only: str | None = None) -> Tally:
        found, sets = self.workshop.result(run), read_subset(self.workshop.data)
        if only:
            number = list(SETS).index(only)
            start, sets = sum(map(len, sets[:number])), [sets[number]]
            found = {"translations": found["translations"][start:]}
        return bleu_tally(found, sets)

    def bleu_on_tests(self, row: dict, names: Sequence[str]) -> Tally:
        found = self.results([Run("best", row, f"{it}.test") for it in names])
        translations = [document for it in found for document in it["translations"]]
        return bleu_tally({"translations": translations}, [read_set(self.workshop.data, f"{it}.test") for it in names])

    def gain(self, before: Run, after: Run) -> str:
        return change(self.bleu(before), self.bleu(after), 2)

    def loss_change(self, before: Run, after: Run) -> str:
        return change(*(loss_tally(it) for it in self.results([before, after])), 4)

    def adaptation(self) -> Iterator[list]:
        tries = {
            "Top layer, rate 0.003": Run("doct-adapter", {"lr": 0.003}),
            "Top layer, rate 0.1": Run("doct-adapter", {"lr": 0.1}),
            "All layers, rate 0.01": Run("doct-adapter", {"lr": 0.01, "layers": 0}),
            "Random 1%, rate 0.1": Run("doct-adapter", {"lr": 0.1, "layers": 0, "select": "random"}),
            "Context modules, rate 0.1": Run("doct-adapter", {"lr": 0.1, "modules": "encoder_context"}),
            "Alternating training, rate 0.01": Run("alternating", {"lr": 0.01}),
            "Rehearsed": Run("rehearsed", REHEARSED),
            "Rehearsed, learnt rates": Run("rates", REHEARSED),
        }
        rows = {name: with_controls(replace(run, split="guide")) for name, run in tries.items()}
        self.results([run for runs in rows.values() for run in runs])
        yield ["Loss", *CONTROLS]
        yield from ([name, *(self.loss_change(before, it) for it in after)] for name, (before, *after) in rows.items())

    def copies(self) -> Iterator[list]:
        before, curve = Run("best"), [Run("best", {"copies": it}) for it in COPIES]
        rows = [("The document", count, run) for count, run in zip(COPIES, curve, strict=True)]
        rows.append(("Another document", Denoising.copies, Run("best", {"other": True})))
        self.results([before, *(run for *_, run in rows)])
        yield ["Adapted to", "K", "BLEU", "Loss"]
        yield from ([*labels, self.gain(before, run), self.loss_change(before, run)] for *labels, run in rows)
        plot_copies([difference(self.bleu(before), self.bleu(it)) for it in curve], self.workshop.work / "copies.svg")

    def context(self) -> Iterator[list]:
        rows = {
            "`--context 0`": Run(None, PLAIN),
            "`best.sh`": Run("best"),
            "Its control, without context": Run("control"),
        }
        pronouns = [replace(run, split="contrapro.test") for run in rows.values()]
        accuracies = self.results([*rows.values(), *pronouns])[len(rows) :]
        yield ["", "ContraPro test", *SETS.values(), "Mean", "Difference"]
        for (name, run), found in zip(rows.items(), accuracies, strict=True):
            scores = [self.bleu(run, it).score for it in [*SETS, None]]
            yield [name, f"{found['accuracy']:.1f}", *scores, self.gain(Run(None, PLAIN), run)]

    def test(self) -> Iterator[list]:
        adapted = {"beam": self.test_beam}
        plain, sets = adapted | {"copies": 0}, [it for it in SETS if it in self.test_sets]
        found = self.results([Run("best", row, f"{it}.test") for row in (adapted, plain) for it in sets])
        changed = [count for it in found for count in it["weights_changed"]]
        yield ["", "Without", "Adapted", "Difference", "p"]
        for label, names in ({SETS[it]: [it] for it in sets} | {"Mean": sets}).items():
            pair = self.bleu_on_tests(plain, names), self.bleu_on_tests(adapted, names)
            yield [label, *(it.score for it in pair), change(*pair, 2), difference(*pair).p]
        yield []
        yield ["Documents", "Fewest weights changed", "Most"]
        yield [len(changed), min(changed), max(changed)]


def with_controls(run: Run) -> list[Run]:
    """Unadapted, and then adapted to each of CONTROLS."""
    return [Run(run.model, split=run.split), *(replace(run, row=run.row | it) for it in CONTROLS.values())]


def plot_copies(points: list[Comparison], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure((6, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, *COPIES], [0, *(it.difference for it in points)], "o-", label="best.sh")
    low, high = zip((0, 0), *(it.interval or (0, 0) for it in points), strict=True)
    axes.fill_between([0, *COPIES], low, high, alpha=0.15, label="Its 95% interval")
    axes.plot([0, 1, 5, 10, 15], [0, 0.35, 0.57, 0.43, 0.15], "x-", color="gray", label="The paper's table 4")
    axes.set(xlabel="K", ylabel="BLEU over K = 0", xticks=[0, 1, 5, 10, 15])
    figure.legend(loc="outside right upper", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "dynfact"}):
        figure.savefig(path, metadata={"Date": None})


def markdown(rows: Iterator[list]) -> str:
    """An empty row ends a table."""
    tables: list[list[list[str]]] = [[]]
    for row in rows:
        if row:
            tables[-1].append([f"{it:.2f}" if isinstance(it, float) else str(it) for it in row])
        else:
            tables.append([])
    return "\n\n".join(tabulate(it, "firstrow", "github", disable_numparse=True) for it in tables if it)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds train-ende/, benchmarks/ and contrapro/")
    parser.add_argument("work", type=Path, help="keeps the models and the results")
    parser.add_argument("tables", nargs="+", choices=["context", "adaptation", "copies", "test"])
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--updates", type=int, default=60, help="of 1,000 tokens each; an adapter gets twice as many")
    parser.add_argument("--test-beam", type=int, default=SearchSettings.beam, help="for the slowest table, test")
    parser.add_argument("--test-sets", nargs="+", choices=SETS, default=list(SETS), help="for the same table")
    parser.add_argument("--jobs", type=int, default=1, help="processes at once; one leaves a large GPU mostly idle")
    args = parser.parse_args()
    with (
        Workshop(args.data, args.work, args.model, recipes(args.updates), args.jobs) as workshop,
        ThreadPoolExecutor(200) as threads,
    ):
        study = Study(workshop, threads, args.test_sets, args.test_beam)
        for table in threads.map(lambda name: markdown(getattr(study, name)()), args.tables):
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
