"""A GPU's results against the CPU's, and its speed beside transformers', on seeded random weights of t5-base's size.

Random weights never end a sentence, so every search is held to the same number of steps, with a full beam.
"""

import argparse
import math
import random
import sys
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import torch
import transformers
from torch import Tensor

from dynfact import Denoising, DynfactError, TermLearning
from dynfact.adaptation.adadpi.integrator import Integrator
from dynfact.adaptation.adadpi.starting_weights import starting_weights
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.retrieval.key_cache import KeyCache
from dynfact.backends.model import batches_for
from dynfact.backends.protocol import Lesson, Query
from dynfact.backends.transformer import TransformerBackend
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.hypotheses import Hypothesis
from dynfact.decoding.neighbours import Neighbours
from dynfact.decoding.rows import search_rows
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source, as_sources, encode_sources
from dynfact.models.batch import Batch, History
from dynfact.models.config import AdapterConfig, ModelConfig
from dynfact.models.context.base import DocumentModel
from dynfact.models.devices import choose_device
from dynfact.models.importers import t5
from dynfact.models.vocabulary import Tokenizer, Vocabulary
from dynfact.models.weights import assemble

BASE = {"vocab_size": 32128, "d_model": 768, "d_kv": 64, "d_ff": 3072, "num_layers": 12, "num_heads": 12}
TINY = {"vocab_size": 50, "d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 1, "num_heads": 2}
TOLERANCE = 0.01  # of the CPU's result, by their norms
Document = list[list[int]]


def random_models(sizes: dict) -> tuple[torch.nn.Module, DocumentModel]:
    """transformers' model, and ours with the same weights and an adapter."""
    torch.manual_seed(0)
    original = transformers.T5ForConditionalGeneration(transformers.T5Config(decoder_start_token_id=0, **sizes)).eval()
    pieces = ["<pad>", "</s>", "<unk>", *(f"w{number}" for number in range(3, sizes["vocab_size"]))]
    words = Tokenizer("en", pieces, [0, 1, 2], 2, {"kind": "words"})
    config, weights = t5.convert(original.config, original.state_dict())
    ours = assemble(ModelConfig(config), Vocabulary(words, words, 0, 1, [], [1], [0]), weights, "random weights")
    ours.add_adapter(AdapterConfig(1))
    return original, ours.eval()


@torch.no_grad()
def search(model: DocumentModel, sources: list[Source]) -> list[Hypothesis]:
    """Each translation is as long as its source."""
    steps, found = len(sources[0].tokens), []
    settings = replace(
        batches_for(model.device), beam_margin=math.inf, min_length=steps, max_length_a=0, max_length_b=steps
    )
    for first in range(0, len(sources), settings.batch_size):
        batch = sources[first : first + settings.batch_size]
        encoded = encode_sources(model, [[source] for source in batch], 0, settings.batch_tokens)
        results = search_rows(model, encoded, History(), dict(enumerate(batch)), settings, retry=False)
        found += [hypotheses[0] for hypotheses in results.values()]
    return found


def denoised(model: DocumentModel, documents: list[Document], **settings) -> list[Source]:
    denoiser = Denoiser(model, Denoising(**settings), reports_loss=False)
    learnt = zip(documents, denoiser.learn_each(documents), strict=True)
    return [source for document, (changes, _) in learnt for source in as_sources(document, changes)]


def with_memory(model: DocumentModel, documents: list[Document]) -> list[Source]:
    """Each document recalls as many pairs as it has sentences, and none of them has been read before."""
    keys, spell, sources = KeyCache(model), model.vocabulary.source.decode, []
    tables = keys.tables([[(spell(sentence), spell(sentence[::-1])) for sentence in own] for own in documents])
    for document, table in zip(documents, tables, strict=True):
        evidence, has_word = table.keys.new_ones(len(document), 3), table.keys.new_ones(len(table.words)).bool()
        sources += [Source(sentence, neighbours=Neighbours(table, evidence, has_word)) for sentence in document]
    return sources


def results_of(model: DocumentModel, document: Document) -> dict[str, Tensor]:
    """Numbers that every device should agree on."""
    backend, learning = TransformerBackend(model, SearchSettings()), TermLearning()
    integrator = Integrator(backend, learning, starting_weights(backend, learning))
    lora = integrator.lora.weights = {name: it.clone().requires_grad_() for name, it in integrator.lora.start.items()}
    source, target = map(model.vocabulary.source.decode, document[:2])
    lesson_loss = integrator.backend.losses([Lesson(Query(source), target)]).sum()
    training_loss = model.logits(model(Batch([document]), document)).logsumexp(1).mean()
    changes, named = denoised(model, [document], dropout=0.0, select="random")[0].changes, model.state_dict()
    parts = {
        "Teacher forcing": map(torch.tensor, score_documents(model, [document], document)),
        "Denoising's update": [
            new - named[name].flatten()[changes.places[name]] for name, new in changes.values.items()
        ],
        "A memory's keys": [with_memory(model, [document])[0].neighbours.table.keys],
        "LoRA's gradient": torch.autograd.grad(lesson_loss, list(lora.values()), materialize_grads=True),
        "Training's gradient": torch.autograd.grad(training_loss, list(model.transformer.parameters())),
    }
    return {name: torch.cat([part.detach().flatten().cpu() for part in own]) for name, own in parts.items()}


def agrees(on_cpu: DocumentModel, on_device: DocumentModel, document: Document) -> bool:
    """Near ties may lead a search elsewhere, so the CPU scores what the device has found."""
    expected, found = results_of(on_cpu, document), results_of(on_device, document)
    hypotheses = search(on_device, as_sources(document))
    found["The search"] = torch.tensor([hypothesis.log_probs for hypothesis in hypotheses])
    expected["The search"] = torch.tensor(score_documents(on_cpu, [document], [it.tokens for it in hypotheses]))
    errors = {name: float((found[name] - expected[name]).norm() / expected[name].norm()) for name in expected}
    for name, error in errors.items():
        print(f"{name} differs from the CPU's by {error:.1e}: {'ok' if error <= TOLERANCE else 'FAILED'}")
    return all(error <= TOLERANCE for error in errors.values())


def seconds(work: Callable[[], object]) -> float:
    """The better of two runs, since a GPU loads its kernels in the first. `work` must fetch its result."""
    times = []
    for _ in range(2):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def report_speed(original: torch.nn.Module, model: DocumentModel, documents: list[Document]) -> None:
    sentences = [sentence for document in documents for sentence in document]
    steps, size = len(sentences[0]), batches_for(model.device).batch_size
    batches = torch.tensor([[*sentence, 1] for sentence in sentences], device=model.device).split(size)
    options = {"num_beams": SearchSettings.beam, "min_new_tokens": steps, "max_new_tokens": steps + 1}
    theirs = seconds(lambda: [original.generate(batch, **options).tolist() for batch in batches])
    plain = seconds(lambda: search(model, as_sources(sentences)))
    print(
        f"{len(sentences)} sentences take {plain:.2f} s: {theirs / plain:.2f} times as fast as transformers (target 3)"
    )
    for name, adapted, target in [("Denoising", denoised, 1.5), ("A memory", with_memory, 1.3)]:
        own = seconds(lambda adapted=adapted: search(model, adapted(model, documents)))
        print(f"{name} takes {own / plain:.2f} times as long as plain decoding (target {target})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--fp32", action="store_true", help="time fp32, and not bf16, on a GPU that has both")
    parser.add_argument("--tiny", action="store_true", help="a tiny model and text, to try this script")
    args = parser.parse_args()
    try:
        device = choose_device(args.device)
    except DynfactError as error:
        sys.exit(str(error))
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else device, "with torch", torch.__version__)
    sizes, (count, sentences, tokens) = (TINY, (2, 2, 4)) if args.tiny else (BASE, (8, 48, 32))
    (original, on_cpu), words, rng = random_models(sizes), range(3, sizes["vocab_size"]), random.Random(0)
    documents = [[rng.choices(words, k=tokens) for _ in range(sentences)] for _ in range(count)]
    on_device = deepcopy(on_cpu).to(device)
    if not agrees(on_cpu, on_device, documents[0][:3]):
        sys.exit("the device and the CPU disagree")
    has_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    dtype = torch.bfloat16 if has_bf16 and not args.fp32 else torch.float32
    print(f"Times are in {dtype}")
    report_speed(original.to(device, dtype), on_device.to(dtype).requires_grad_(False), documents)


if __name__ == "__main__":
    main()
