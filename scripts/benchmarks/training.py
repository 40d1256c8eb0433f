"""Our sentence model against fairseq's own Transformer: the same size, subwords and flags, for the same minutes."""

import argparse
import json
import os
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dynfact.data.prepared import PreparedData

FLAGS = (
    "--encoder-embed-dim 128 --decoder-embed-dim 128 --encoder-ffn-embed-dim 512 --decoder-ffn-embed-dim 512 "
    "--encoder-attention-heads 4 --decoder-attention-heads 4 --encoder-layers 3 --decoder-layers 2 "
    "--encoder-normalize-before --decoder-normalize-before --share-all-embeddings --dropout 0.1 "
    "--optimizer adam --adam-betas '(0.9, 0.98)' --clip-norm 1 --lr 3e-3 --lr-scheduler inverse_sqrt "
    "--warmup-updates 200 --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --max-tokens 2000 "
    "--no-save --log-format json --log-interval 20 --validate-interval 1000"
)


def stock_data(data: Path, work: Path) -> Path:
    """The same sentences in the same subwords, binarised by `fairseq-preprocess`."""
    prepared, folder = PreparedData(data), work / "data"
    if not folder.exists():
        for name in ("train", "valid"):
            split = prepared.split(name)
            for language, side in [("source", split.source), ("target", split.target)]:
                lines = (" ".join(map(str, side.tokens(index))) + "\n" for index in range(len(side.lengths)))
                (work / f"{name}.{language}").write_text("".join(lines))
        corpora = ["--trainpref", work / "train", "--validpref", work / "valid", "-s", "source", "-t", "target"]
        command = ["fairseq-preprocess", *corpora, "--joined-dictionary", "--destdir", folder]
        subprocess.run(command, check=True, capture_output=True)
    return folder


def train(flags: list, log: Path) -> str:
    """A row of the table. Tokens are real target tokens, and the time includes starting and validating."""
    started = time.perf_counter()
    with log.open("w") as output:
        subprocess.run(["fairseq-train", *flags], check=True, stdout=output, stderr=output)
    seconds = time.perf_counter() - started
    records = [json.loads(line[line.index("{") :]) for line in log.read_text().splitlines() if '| {"epoch"' in line]
    epochs = [it for it in records if "train_wpb" in it]
    ends = [0, *(int(it["train_num_updates"]) for it in epochs)]
    tokens = sum(float(it["train_wpb"]) * (end - start) for it, start, end in zip(epochs, ends, ends[1:], strict=False))
    loss = [it["valid_nll_loss"] for it in records if "valid_nll_loss" in it][-1]
    return f"{ends[-1]} updates, {tokens / seconds:.0f} tokens a second, dev loss {loss} bits"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder written by dynfact prepare, with one vocabulary")
    parser.add_argument("work", type=Path, help="for the logs")
    parser.add_argument("--minutes", type=float, default=15)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    ours = ["--user-dir=dynfact", "--task=document_translation", "--arch=dynfact_sentence", "--max-doc-sentences=1"]
    engines = {
        "fairseq": [stock_data(args.data, args.work), "--arch=transformer", "--num-workers=0"],
        "dynfact": [args.data, *ours],
    }
    common = [*shlex.split(FLAGS), f"--stop-time-hours={args.minutes / 60}", f"--save-dir={args.work}"]
    # Side by side on one thread each, so that a change in the machine's speed reaches both.
    os.environ["OMP_NUM_THREADS"] = "1"
    with ThreadPoolExecutor(len(engines)) as threads:
        rows = threads.map(lambda name: train([*engines[name], *common], args.work / f"{name}.log"), engines)
        for name, row in zip(engines, rows, strict=True):
            print(f"{name}: {row}")


if __name__ == "__main__":
    main()
