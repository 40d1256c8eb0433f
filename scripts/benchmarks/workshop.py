"""Trains and measures the models of a study, several at a time. Whatever is finished is kept, and not run again."""

import hashlib
import json
import multiprocessing
import os
import shlex
import subprocess
import sys
import threading
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import torch
from measuring import measure

from dynfact import Denoising
from dynfact.backends.model import load_on_device
from dynfact.backends.transformer import score_translations
from dynfact.formats.parallel import ParallelDocument, read_parallel
from dynfact.metrics.contrastive import accuracy, read_items
from dynfact.storage import atomic_file, read_json, write_json

PAIR = "en", "de"
SETS = {"ted": "TED", "news": "News", "europarl": "Europarl"}
SUBSET_SENTENCES = 360  # of each dev set
TEST_SETS = [f"{it}.test" for it in SETS]
TEST_PARTS = 4  # of each test set: measured side by side, and kept one by one
BEST = Path(__file__).parents[2] / "examples/best.sh"


@dataclass(frozen=True)
class Recipe:
    parent: str | None
    """The model to start from; None for the pretrained one."""
    flags: str
    data: str = "data"


@dataclass(frozen=True)
class Run:
    model: str | None
    row: dict = field(default_factory=lambda: {"copies": 0})
    """As `measure` takes it."""
    split: str = "subset"
    """`subset` (of the dev sets), `guide` (a third of that, not translated), one of TEST_SETS or `contrapro.test`."""

    @property
    def name(self) -> str:
        row = asdict(Denoising()) | self.row if self.row.get("copies") != 0 else self.row
        digest = hashlib.sha256(json.dumps(row, sort_keys=True).encode()).hexdigest()
        return f"{self.model or 'pretrained'}.{self.split}.{digest[:8]}"


def read_set(data: Path, name: str) -> list[ParallelDocument]:
    return read_parallel(f"{data}/benchmarks/{name}", *PAIR)


def read_subset(data: Path) -> list[list[ParallelDocument]]:
    """Of each dev set, whole documents, evenly spaced."""
    sets = [read_set(data, f"{it}.dev") for it in SETS]
    return [it[:: max(1, round(sum(len(left) for left, _ in it) / SUBSET_SENTENCES))] for it in sets]


def _measure(model_name: str, data: Path, run: Run, part: int, parts: int) -> dict:
    model = load_on_device(model_name, PAIR, "auto", "fp32")
    if run.split in TEST_SETS:
        return measure(model, read_set(data, run.split)[part::parts], run.row, score=False)
    if run.split in ("subset", "guide"):
        documents, is_guide = [document for it in read_subset(data) for document in it], run.split == "guide"
        return measure(model, documents[::3] if is_guide else documents, run.row, translate=not is_guide)
    items = read_items(data / f"contrapro/{run.split}.jsonl", PAIR[1])
    texts = [(item.context, item.source, item.candidates) for item in items]
    return accuracy(items, score_translations(model, texts, run.row.get("context")))


def _measure_and_release(*arguments) -> dict:
    found = _measure(*arguments)
    torch.cuda.empty_cache()  # the other jobs share the GPU
    return found


def _interleave(parts: list[list]) -> list:
    return [parts[it % len(parts)][it // len(parts)] for it in range(sum(map(len, parts)))]


class Workshop:
    def __init__(self, data: Path, work: Path, pretrained: str, recipes: dict[str, Recipe], jobs: int) -> None:
        self.data, self.work, self.pretrained, self.recipes = data, work, pretrained, recipes
        self._slots, self._locks = threading.Semaphore(jobs), defaultdict(threading.Lock)
        self._pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"))
        (work / "results").mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> "Workshop":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def result(self, run: Run) -> dict:
        if run.split not in TEST_SETS:
            return self._part(run, 1, 0)
        count = min(TEST_PARTS, len(read_set(self.data, run.split)))
        with ThreadPoolExecutor(count) as threads:
            parts = list(threads.map(partial(self._part, run, count), range(count)))
        return {key: _interleave([it[key] for it in parts]) for key in ("translations", "weights_changed")}

    def _part(self, run: Run, parts: int, part: int) -> dict:
        path = self.work / f"results/{run.name}.{part}.json"
        with self._locks[path]:
            if not path.exists():
                model = self._model(run.model)
                with self._slots:
                    found = self._pool.submit(_measure_and_release, model, self.data, run, part, parts).result()
                with atomic_file(path) as staging:
                    write_json(staging, found)
                print(f"measured {run.model or self.pretrained} on {run.split}: {run.row}", file=sys.stderr, flush=True)
        return read_json(path)

    def _model(self, name: str | None) -> str:
        if name is None:
            return self.pretrained
        folder = self.work / name
        if name in ("best", "control"):
            self._once(name, ["env", f"CONTROL={'1' * (name == 'control')}", BEST, self.data, folder])
            return str(folder / "model")
        recipe = self.recipes[name]
        corpora = sorted(it.with_suffix("") for it in self.data.glob("train-ende/*.en"))
        dev = self.data / "benchmarks/news.dev"
        prepare = ["dynfact", "prepare", "--train", *corpora, "--valid", dev, "--test", dev, "-s", "en", "-t", "de"]
        self._once("data", [*prepare, "--pretrained", self.pretrained, "--dest", self.work / "data"])
        start = ["--user-dir", "dynfact", "--pretrained", self._model(recipe.parent), "--save-dir", folder]
        saving = ["--no-epoch-checkpoints", "--save-interval-updates=500", "--keep-interval-updates=1"]
        flags = [*saving, "--disable-validation", "--distributed-world-size=1", *shlex.split(recipe.flags)]
        self._once(name, ["fairseq-train", self.work / recipe.data, *start, *flags])
        return str(folder / "checkpoint_last.pt")

    def _once(self, name: str, command: list) -> None:
        done, log = self.work / f"{name}.done", self.work / f"{name}.log"
        environment = os.environ | {"MODEL": self.pretrained, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}
        with self._locks[name]:
            if not done.exists():
                with self._slots, log.open("a") as output:
                    if subprocess.run(command, stdout=output, stderr=output, env=environment).returncode:
                        raise SystemExit(f"{name} failed: see {log}")
                done.touch()
                print(f"made {name}", file=sys.stderr, flush=True)
