"""COMET, through the user's own `comet-score` program: its dependencies cannot share our environment."""

import os
import re
import shutil
import subprocess
import tempfile
from itertools import chain
from pathlib import Path

from dynfact.errors import DynfactError
from dynfact.metrics.registry import Outputs, Tally, register, share
from dynfact.metrics.settings import Scoring


@register(9, {"comet": "COMET"}, needs=["source", "program"])
def measure_comet(outputs: Outputs) -> list[dict[str, Tally]]:
    """All systems go into one call, since the program takes long to load its model."""
    sources, references, times = outputs.corpus.source or [], outputs.corpus.references[0], len(outputs.systems)
    scores = iter(comet(sources * times, list(chain(*outputs.systems)), references * times, outputs.scoring))
    signature = f"model:{outputs.scoring.comet_model}|nrefs:1"
    return [{"comet": share([(next(scores), 1) for _ in segments], signature)} for segments in outputs.systems]


def _find_program() -> str:
    if not (program := shutil.which("comet-score")):
        raise DynfactError("comet-score is not on the PATH: install unbabel-comet in an environment of its own")
    return program


def comet(sources: list[str], hypotheses: list[str], references: list[str], scoring: Scoring) -> list[float]:
    from dynfact.models.devices import showing_only

    model, environment = scoring.comet_model, os.environ | showing_only(scoring.device)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", scoring.device):
        raise DynfactError(f"COMET runs on cpu, cuda or cuda:N, not on {scoring.device}")
    with tempfile.TemporaryDirectory() as folder:
        command = [_find_program(), "--model", model, *(["--gpus", "0"] if scoring.device == "cpu" else [])]
        for flag, lines in [("-s", sources), ("-t", hypotheses), ("-r", references)]:
            path = Path(folder, flag[1] + ".txt")
            path.write_text("".join(" ".join(line.split()) + "\n" for line in lines), encoding="utf-8")
            command += [flag, str(path)]
        result = subprocess.run(
            command, capture_output=True, encoding="utf-8", errors="replace", env=environment, check=False
        )
    scores = re.findall(r"\bSegment \d+\s+score: (-?\d+(?:\.\d+)?)", result.stdout)
    if result.returncode or len(scores) != len(hypotheses):
        cause = "".join(result.stderr.strip().splitlines()[-1:])
        raise DynfactError(f"comet-score gave {len(scores)} scores for {len(hypotheses)} segments: {cause}")
    return list(map(float, scores))
