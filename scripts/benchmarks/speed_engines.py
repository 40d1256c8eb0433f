"""One run for speed.py: `speed_engines.py ENGINE OPTIONS SOURCE OUTPUT`, with the options as JSON.

It prints the seconds that it took to translate, after loading. Each engine imports only what it needs.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

PROMPT, BATCH = "translate English to German: ", 16
Engine = Callable[[Path, Path], object]


def ours(**options) -> Engine:
    """As `dynfact translate` does it."""
    import dynfact

    dynfact.collect_garbage_less_often()
    translator = dynfact.Translator("en", "de", device="cpu", **options)
    return lambda source, output: translator.run(dynfact.Job([source], "en", "de", output=output))


def by_lines(translate: Callable[[list[str]], list[str]]) -> Engine:
    def run(source: Path, output: Path) -> None:
        lines = [PROMPT + line for line in source.read_text().splitlines() if line != "<d>"]
        output.write_text("".join(line + "\n" for line in translate(lines)))

    return run


def hugging_face(model: str, beam: int, search: str) -> Engine:
    """`search` is transformers' own, or fairseq's."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, network = AutoTokenizer.from_pretrained(model), AutoModelForSeq2SeqLM.from_pretrained(model)
    generate = partial(network.generate, num_beams=beam, max_new_tokens=256)
    if search == "fairseq":
        from fairseq_search import stock_search

        generate = stock_search(network, beam, 256)

    def translate(sources: list[str]) -> list[str]:
        ordered, found = sorted(sources, key=len), []
        for start in range(0, len(ordered), BATCH):
            tokens = generate(**tokenizer(ordered[start : start + BATCH], padding=True, return_tensors="pt"))
            found += tokenizer.batch_decode(tokens, skip_special_tokens=True)
        return list(map(dict(zip(ordered, found, strict=True)).__getitem__, sources))

    return by_lines(translate)


def ctranslate(model: str, beam: int, folder: str, batch: int, side_by_side: bool) -> Engine:
    """As its guide to transformers' models shows, with a thread for each core, or else with a batch on each."""
    import ctranslate2
    from transformers import AutoTokenizer

    threads = int(os.environ.get("OMP_NUM_THREADS", len(os.sched_getaffinity(0))))
    inter, intra = (threads, 1) if side_by_side else (1, threads)
    translator = ctranslate2.Translator(folder, inter_threads=inter, intra_threads=intra)
    tokenizer = AutoTokenizer.from_pretrained(model)

    def translate(sources: list[str]) -> list[str]:
        tokens = [tokenizer.convert_ids_to_tokens(tokenizer.encode(source)) for source in sources]
        found = (it.hypotheses[0] for it in translator.translate_batch(tokens, beam_size=beam, max_batch_size=batch))
        return [tokenizer.decode(tokenizer.convert_tokens_to_ids(it), skip_special_tokens=True) for it in found]

    return by_lines(translate)


if __name__ == "__main__":
    name, options, *files = sys.argv[1:]
    engine = {"ours": ours, "hugging_face": hugging_face, "ctranslate": ctranslate}[name](**json.loads(options))
    started = time.perf_counter()
    engine(*map(Path, files))
    print(time.perf_counter() - started)
