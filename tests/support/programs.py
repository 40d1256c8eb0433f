"""Running dynfact's and fairseq's programs, in this process for speed or in one of their own."""

import importlib
import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch

from dynfact.cli.main import main

ROOT = Path(__file__).parents[2]
SPAWNING = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
TINY = [
    *("--encoder-layers=1", "--decoder-layers=1", "--encoder-embed-dim=32"),
    *("--encoder-ffn-embed-dim=64", "--encoder-attention-heads=2"),
]


def dynfact(*args):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline=""), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main(list(map(str, args)))
    out.seek(0)
    return SimpleNamespace(returncode=status, stdout=out.read(), stderr=err.getvalue())


def spawn(program, *args, **options):
    environment = os.environ | SPAWNING | options.pop("env", {})
    command = [str(program), *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600, **options)


def assert_refused(result, *causes):
    assert result.returncode == 2, result.stderr
    assert len(result.stderr.strip().splitlines()) == 1, result.stderr
    for cause in causes:
        assert str(cause) in result.stderr


def stock(program, *args):
    """One of fairseq's programs. Returns what it printed."""
    from fairseq import checkpoint_utils

    vars(checkpoint_utils.save_checkpoint).pop("best", None)  # fairseq keeps it on the function
    with patch.object(sys, "argv", [program, *map(str, args)]), redirect_stdout(io.StringIO()) as out:
        importlib.import_module(f"fairseq_cli.{program}").cli_main()
    return out.getvalue()


def fairseq(program, data, *args, task="document_translation"):
    return stock(program, data, "--user-dir=dynfact", f"--task={task}", "--cpu", *args)


def training_flags(save_dir, updates):
    steps = [
        f"--max-update={updates}",
        f"--save-dir={save_dir}",
        "--no-epoch-checkpoints",
        "--validate-interval=99",
    ]
    return ["--optimizer=adam", "--lr=3e-3", "--max-tokens=256", "--save-interval=99", *steps]


def train(data, save_dir, updates, *args, task="document_translation"):
    fairseq("train", data, *training_flags(save_dir, updates), *args, task=task)
    return save_dir / "checkpoint_last.pt"


def generate(data, checkpoint, *args):
    return fairseq("generate", data, f"--path={checkpoint}", *args)


def field(log, letter):
    """The lines of one kind in a generation log, as (sentence id, tab-separated fields), by id."""
    rows = re.findall(rf"^{letter}-(\d+)\t(.*)$", log, re.MULTILINE)
    return sorted(((int(index), rest.split("\t")) for index, rest in rows), key=lambda row: row[0])


def hypotheses(log):
    return [fields[-1] for _, fields in field(log, "D")]


def weights_of(checkpoint):
    return torch.load(checkpoint, weights_only=True)["model"]
