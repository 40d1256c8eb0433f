"""dynfact beside transformers, fairseq and CTranslate2: the same weights, sentences, beam and threads, in turn.

Each run has a process of its own, so that its peak memory is its own. Loading is not timed.
CTranslate2 is measured if it is installed.
"""

import argparse
import importlib.util
import multiprocessing
import re
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial

import sacrebleu

from dynfact.documents.parallel import read_parallel

MODEL, PROMPT, BEAM, BATCH = "google-t5/t5-small", "translate English to German: ", 5, 16
Documents = list[list[str]]


def ours(device: str, **options) -> Callable[[Documents], list[str]]:
    from dynfact import Translator

    translator = Translator("en", "de", **{"model": MODEL, "beam": BEAM, "device": device, "split": False} | options)
    return lambda documents: [line for it in translator.translate_documents(documents) for line in it.lines]


def hugging_face(device: str, search: str) -> Callable[[Documents], list[str]]:
    """`search` is transformers' own, or fairseq's."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModelForSeq2SeqLM.from_pretrained(MODEL).to(device)
    generate = partial(model.generate, num_beams=BEAM, max_new_tokens=256)
    if search == "fairseq":
        from fairseq_search import stock_search

        generate = stock_search(model, BEAM, 256)

    def translate(documents: Documents) -> list[str]:
        sources = [PROMPT + line for document in documents for line in document]
        ordered, found = sorted(sources, key=len), []
        for start in range(0, len(ordered), BATCH):
            inputs = tokenizer(ordered[start : start + BATCH], padding=True, return_tensors="pt")
            tokens = generate(**inputs.to(device))
            found += tokenizer.batch_decode(tokens, skip_special_tokens=True)
        return list(map(dict(zip(ordered, found, strict=True)).__getitem__, sources))

    return translate


def ctranslate(device: str, folder: str, precision: str) -> Callable[[Documents], list[str]]:
    import ctranslate2
    import torch
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = ctranslate2.Translator(folder, device, compute_type=precision, intra_threads=torch.get_num_threads())

    def translate(documents: Documents) -> list[str]:
        sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(PROMPT + it)) for own in documents for it in own]
        found = (it.hypotheses[0] for it in model.translate_batch(sources, beam_size=BEAM, max_batch_size=BATCH))
        return [tokenizer.decode(tokenizer.convert_tokens_to_ids(it), skip_special_tokens=True) for it in found]

    return translate


def convert(folder: str) -> None:
    import ctranslate2

    ctranslate2.converters.TransformersConverter(MODEL).convert(folder, force=True)


def measure(load: Callable, options: dict, documents: Documents) -> tuple[float, float, list[str]]:
    translate = load(**options)
    if options["device"] != "cpu":  # a GPU loads its kernels on first use
        translate([documents[0][:4]])
    started = time.perf_counter()
    lines = translate(documents)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, lines


def apart(work: Callable, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", help="PREFIX.en and PREFIX.de")
    parser.add_argument("--documents", type=int, default=8, help="how many, from the start")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--adapter", metavar="MODEL", help="also time this model with and without adaptation")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--joined", action="store_true", help="take the documents as one")
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the engines whose names match")
    args = parser.parse_args()
    documents, references = zip(*read_parallel(args.prefix, "en", "de")[: args.documents], strict=True)
    if args.joined:
        documents = [[line for document in documents for line in document]]
    engines = {it: (hugging_face, {"search": it}) for it in ("transformers", "fairseq")}
    for precision in ["fp32", "bf16", *["int8"] * (args.device == "cpu")]:
        engines[f"dynfact --context 0, {precision}"] = ours, {"precision": precision, "context": 0}
    engines |= {"dynfact": (ours, {}), "dynfact --context 1": (ours, {"context": 1})}
    if args.adapter:
        engines |= {f"--adapt {it}": (ours, {"model": args.adapter, "adapt": it}) for it in ("off", "denoise")}
    with tempfile.TemporaryDirectory() as folder:
        for precision in ("float32", "int8") if importlib.util.find_spec("ctranslate2") else ():
            engines[f"CTranslate2 {precision}"] = ctranslate, {"folder": folder, "precision": precision}
        engines = {name: it for name, it in engines.items() if re.search(args.only, name)}
        if any(load is ctranslate for load, _ in engines.values()):
            apart(convert, folder)
        rounds = [
            [apart(measure, load, options | {"device": args.device}, documents) for load, options in engines.values()]
            for _ in range(args.rounds)
        ]
    print(f"{sum(map(len, documents))} sentences\n| Engine | Seconds | Peak GB | BLEU |\n|---|--:|--:|--:|")
    for name, runs in zip(engines, zip(*rounds, strict=True), strict=True):
        seconds, memory, lines = zip(*runs, strict=True)
        bleu = sacrebleu.corpus_bleu(lines[0], [[line for document in references for line in document]]).score
        print(f"| {name} | {statistics.median(seconds):.1f} | {max(memory):.2f} | {bleu:.2f} |")


if __name__ == "__main__":
    main()
