"""Everything that users call, timed on one line and on many lines of News test, and printed as one Markdown table.

The command and fairseq-generate are timed as whole processes. The API and the server are timed once they have loaded
the model and translated another line, and what comes before that is the row `start-up`.
"""

import argparse
import logging
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

import torch
from server import seconds, server
from speed import first_sentences
from terms import load_set

import dynfact
from dynfact.formats.parallel import ParallelDocument, read_parallel
from dynfact.models.batch import pack
from dynfact.models.devices import choose_device
from dynfact.server.limits import TEXT_BYTES

PAIR = "en", "de"
LANGUAGES = ["-s", PAIR[0], "-t", PAIR[1]]
WAYS = ["command", "API", "server", "fairseq-generate"]
WARM_UP = "The lamp is old."

Timing = Callable[[], list[float]]
"""Gives the seconds for one line, and for many."""


class Row(NamedTuple):
    name: str
    lines: int
    timings: dict[str, Timing]
    """By the way, for those that exist."""


class Text(NamedTuple):
    """Parallel documents, which are also in the files PREFIX.en and PREFIX.de."""

    prefix: Path
    documents: list[ParallelDocument]

    def file(self, side: int) -> Path:
        return self.prefix.with_suffix(f".{PAIR[side]}")

    @property
    def sources(self) -> list[list[str]]:
        return [list(sources) for sources, _ in self.documents]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [pair for document in self.documents for pair in zip(*document, strict=True)]


def run(program: str, *arguments: object) -> str:
    """The output of a program of this environment. Its log is shown only if it fails."""
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr[-2000:]}")
    return result.stdout


def as_flags(options: dict) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


class Benchmark:
    """What a row needs beforehand is made when it is first asked for, and is not timed."""

    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work, self._names = args, work, (work / str(number) for number in range(sys.maxsize))
        self.news = read_parallel(f"{args.data}/benchmarks/news.test", *PAIR)
        self.placement = {"device": args.device} | ({"precision": args.precision} if args.precision else {})
        self.loaded = cache(partial(dynfact.Model, *PAIR, **self.placement))

    def text(self, documents: list[ParallelDocument], lines: int) -> Text:
        text = Text(next(self._names), first_sentences(documents, lines))
        for side in (0, 1):
            written = "".join(f"{line}\n" for document in text.documents for line in ["<d>", *document[side]])
            text.file(side).write_text(written, encoding="utf-8")
        return text

    @cached_property
    def corpus(self) -> Text:
        """Other news, as the memory."""
        prefixes = sorted(path.with_suffix("") for path in self.args.data.glob("train-ende/newstest*.en"))
        return self.text([own for prefix in prefixes for own in read_parallel(str(prefix), *PAIR)], self.args.pairs)

    @cached_property
    def store(self) -> Path:
        return self.memory_add(self.corpus)

    @cached_property
    def glossary(self) -> Path:
        return load_set(self.args.data, "iate")[2]

    @cached_property
    def checkpoint(self) -> Path:
        """The model with an adapter. One that has had a single update takes as long as a trained one."""
        folder, text = next(self._names), self.text(self.news[-1:], 2)
        flags = "--user-dir dynfact --task document_denoising --arch dynfact_sentence --freeze-translator --cpu"
        flags += " --adapter-layers 2 --optimizer adam --lr 1e-5 --max-tokens 1000 --max-update 1"
        flags += " --disable-validation --no-epoch-checkpoints --no-save-optimizer-state"
        data = self.prepare(text, "--valid", text.prefix)
        run("fairseq-train", data, *flags.split(), "--pretrained", self.args.model, "--save-dir", folder)
        return folder / "checkpoint_last.pt"

    @cached_property
    def with_adapter(self) -> Path:
        run("dynfact", "export", self.checkpoint, folder := next(self._names))
        return folder

    def prepare(self, train: Text, *splits: object) -> Path:
        flags = [*LANGUAGES, "--pretrained", self.args.model, "--dest", folder := next(self._names)]
        run("dynfact", "prepare", "--train", train.prefix, *splits, *flags)
        return folder

    def memory_add(self, text: Text) -> Path:
        run("dynfact", "memory", "add", store := next(self._names), text.prefix, *LANGUAGES)
        return store

    # The four ways to translate. `options` gives the arguments of `Translator`, which are also flags.

    def by_command(self, options: Callable[[], dict], texts: list[Text]) -> list[float]:
        flags = [*LANGUAGES, *as_flags(self.placement | options())]
        return [seconds(run, "dynfact", "translate", text.file(0), *flags) for text in texts]

    def by_api(self, options: Callable[[], dict], texts: list[Text]) -> list[float]:
        translator = dynfact.Translator(*PAIR, **options() | {"model": self.loaded(options()["model"])})
        translator.translate([WARM_UP])
        return [seconds(translator.translate_documents, text.sources) for text in texts]

    def by_server(self, options: Callable[[], dict], texts: list[Text]) -> list[float]:
        with server(*as_flags(self.placement | options())) as (client, _):

            def translate(documents: list[list[str]]) -> None:
                whole = ["\n".join(lines) for lines in documents]
                for some in pack([len(own.encode()) for own in whole], TEXT_BYTES // 2):
                    asked = {"text": whole[some.start : some.stop], "target_lang": PAIR[1]}
                    client.post("/v2/translate", json=asked, timeout=None).raise_for_status()

            translate([[WARM_UP]])
            return [seconds(translate, text.sources) for text in texts]

    def by_fairseq(self, flags: str, texts: list[Text]) -> list[float]:
        memory = self.corpus if "--adapt-memory" in flags else texts[0]
        data = self.prepare(memory, "--test", *(text.prefix for text in texts))
        flags += " --user-dir dynfact --task document_translation" + " --cpu" * (self.args.device == "cpu")
        generate = partial(run, "fairseq-generate", data, "--path", self.checkpoint, *flags.split())
        return [seconds(generate, "--gen-subset", split) for split in ("test", "test1")]

    def translating(self, name: str, lines: int, own: Callable[[], dict], serves: bool, fairseq: str | None) -> Row:
        def options() -> dict:
            return {"model": self.args.model, "context": 0} | own()

        texts = [self.text(self.news[-1:], 1), self.text(self.news, lines)]
        timings = {"command": partial(self.by_command, options, texts), "API": partial(self.by_api, options, texts)}
        if serves:
            timings["server"] = partial(self.by_server, options, texts)
        if fairseq:
            timings["fairseq-generate"] = partial(self.by_fairseq, fairseq, texts)
        return Row(name, len(texts[1].pairs), timings)

    def starting(self) -> Row:
        options = self.placement | {"model": self.args.model}

        def serve() -> list[float]:
            with ExitStack() as stack:
                return [seconds(stack.enter_context, server(*as_flags(options)))]

        program = f"import dynfact; dynfact.Translator(*{PAIR}, **{options}).translate([{WARM_UP!r}])"
        return Row("start-up", 0, {"API": lambda: [seconds(run, "python", "-c", program)], "server": serve})

    def scoring(self) -> Row:
        """The source stands in for a system's output."""
        texts = [self.text(self.news, lines) for lines in (1, self.args.lines)]

        def by_command(text: Text) -> None:
            files = ["--source", text.file(0), "--reference", text.file(1), "--hypothesis", text.file(0)]
            run("dynfact", "score", *files, *LANGUAGES)

        def by_api(text: Text) -> None:
            dynfact.score(*PAIR, hypotheses=[text.file(0)], references=[text.file(1)], source=text.file(0))

        timings = {"command": each(by_command, texts), "API": lambda: each(by_api, [texts[0], *texts])()[1:]}
        return Row("score", len(texts[1].pairs), timings)

    def remembering(self, texts: list[Text]) -> list[float]:
        model = self.loaded(self.args.model)
        translators = [dynfact.Translator(*PAIR, model=model, store=next(self._names)) for _ in texts]
        return [seconds(own.remember, text.pairs) for own, text in zip(translators, texts, strict=True)]

    def rows(self) -> Iterator[Row]:
        args, plain = self.args, "--context 0 --adapt-copies 0"
        lines, few = args.lines, min(args.lines, args.slow_lines)
        for row in [
            ("plain", lines, dict, True, plain),
            ("context", lines, lambda: {"context": 1}, True, "--context 1 --adapt-copies 0"),
            ("glossary", lines, lambda: {"glossary": self.glossary}, True, None),
            ("memory", lines, lambda: {"memory": self.store}, True, f"{plain} --adapt-memory train"),
            ("denoising", lines, lambda: {"model": self.with_adapter, "adapt": "denoise"}, False, "--context 0"),
            ("AdaDPI", few, lambda: {"glossary": self.glossary, "adapt": "terms"}, False, None),
            ("chat model", min(lines, args.chat_lines), lambda: {"model": args.chat_model}, True, None),
        ]:
            yield self.translating(*row)
        yield self.starting()
        corpora, pairs = [self.text(self.corpus.documents, 1), self.corpus], len(self.corpus.pairs)
        yield Row("prepare", pairs, {"command": each(self.prepare, corpora)})
        yield self.scoring()
        adding = {"command": each(self.memory_add, corpora), "API": partial(self.remembering, corpora)}
        yield Row("memory add", pairs, adding)


def each(work: Callable[[Text], object], texts: list[Text]) -> Timing:
    return lambda: [seconds(work, text) for text in texts]


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", listing.read_text()) if listing.exists() else None
    return f"{named[1] if named else platform.processor()} with {torch.get_num_threads()} threads"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds benchmarks/news.test.*, train-ende/newstest* and terms/")
    parser.add_argument("--only", default="", metavar="REGEX", help="the cells to time, by ROW/WAY, as in 'plain|/API'")
    for flag, default, meaning in [
        ("--lines", 1000, "of News test"),
        ("--slow-lines", 100, "for AdaDPI"),
        ("--chat-lines", 20, "for the chat model"),
        ("--pairs", 10_000, "in the memory, and for prepare and memory add"),
    ]:
        parser.add_argument(flag, type=int, default=default, metavar="N", help=f"{meaning} (default: %(default)s)")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--chat-model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", help="except for fairseq-generate (default: dynfact's own)")
    args = parser.parse_args()
    logging.getLogger("dynfact").setLevel(logging.ERROR)  # warnings about the glossary would break up the table
    device = choose_device(args.device)
    print(f"{args.model} and {args.chat_model} on {hardware(device)}, torch {torch.__version__}.")
    print("Each cell has the seconds for one line, and then for all lines.\n")
    print(f"| | Lines | {' | '.join(WAYS)} |\n|---|--:|{'--:|' * len(WAYS)}")
    with tempfile.TemporaryDirectory() as folder:
        for name, lines, timings in Benchmark(args, Path(folder)).rows():
            wanted = [way for way in timings if re.search(args.only, f"{name}/{way}")]
            cells = dict.fromkeys(WAYS, "–") | dict.fromkeys(timings, "")
            cells |= {way: " / ".join(f"{taken:.2f}" for taken in timings[way]()) for way in wanted}
            if wanted:
                print(f"| {name} | {f'{lines:,}' if lines else ''} | {' | '.join(cells.values())} |", flush=True)


if __name__ == "__main__":
    main()
