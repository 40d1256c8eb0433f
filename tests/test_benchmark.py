"""scripts/benchmark, on tiny models."""

import random
import re

import pytest
from programs import ROOT, spawn
from toy import long_document, write_corpus

pytestmark = pytest.mark.slow


def test_it_times_the_cells_that_are_asked_for_and_marks_those_that_do_not_exist(sentence_checkpoint, tmp_path):
    for name in ("benchmarks/news.test", "train-ende/newstest1", "terms/newstest2017"):
        (tmp_path / name).parent.mkdir()
        write_corpus(tmp_path / name, [long_document(random.Random(f"{name}{seed}"), 4) for seed in range(3)])
    (tmp_path / "terms/iate.414.terminology.tsv").write_text("0\t2\tdog\thund\n")
    only = "/API|plain/command|glossary/server|denoising/fairseq|prepare"
    models = [f"--{flag}={sentence_checkpoint}" for flag in ("model", "chat-model")]
    flags = [*models, "--lines=6", "--slow-lines=2", "--pairs=10", f"--only={only}"]
    result = spawn("python", ROOT / "scripts/benchmarks/overview.py", tmp_path, *flags, env={"OMP_NUM_THREADS": "1"})
    assert result.returncode == 0, result.stderr
    assert re.sub(r"\d+\.\d\d", "T", result.stdout).splitlines()[5:] == [
        "| plain | 6 | T / T | T / T |  |  |",
        "| context | 6 |  | T / T |  |  |",
        "| glossary | 6 |  | T / T | T / T | – |",
        "| memory | 6 |  | T / T |  |  |",
        "| denoising | 6 |  | T / T | – | T / T |",
        "| AdaDPI | 2 |  | T / T | – | – |",
        "| chat model | 6 |  | T / T |  | – |",
        "| start-up |  | – | T |  | – |",
        "| prepare | 10 | T / T | – | – | – |",
        "| score | 6 |  | T / T | – | – |",
        "| memory add | 10 |  | T / T | – | – |",
    ]
