"""A toy language pair, tiny random models, and every variant of every architecture."""

import random
from itertools import product

import torch

from dynfact import Denoising
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.decoding.search import search_documents
from dynfact.decoding.sources import as_sources
from dynfact.models.config import AdapterConfig, ModelConfig, StackConfig, TransformerConfig
from dynfact.models.context.base import ARCHITECTURES, build_model
from dynfact.models.vocabulary import Tokenizer, Vocabulary

NOUNS = {"dog": ("hund", "er"), "tree": ("baum", "er"), "cat": ("katze", "sie"), "door": ("pforte", "sie"),
         "house": ("haus", "es"), "book": ("buch", "es")}  # fmt: skip
ADJECTIVES = {"big": "hoch", "small": "klein", "old": "alt", "new": "neu", "red": "rot"}

VARIANTS = [
    ("sentence", {}),
    *(("concat", {"target_context": mode}) for mode in ("sequential", "draft", "none")),
    ("doct", {}),
    *(("han", {"context_side": side}) for side in ("encoder", "decoder", "joint")),
    *(
        ("san", {"san_attention": kind, "san_setting": setting, "context_side": side})
        for kind, setting, side in product(
            ("flat", "flat-words", "sparse-soft", "sparse-sparse"),
            ("offline", "online"),
            ("encoder", "decoder"),
        )
    ),
    ("qcn", {}),
    ("mcn", {}),
    *(("gcnmt", {"global_context": level}) for level in ("both", "word", "sentence")),
]


def variant_id(variant):
    return "-".join([variant[0], *map(str, variant[1].values())])


def variant_flags(variant):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in variant[1].items()]
    return [f"--arch=dynfact_{variant[0]}", *flags]


def pronoun_document(rng):
    """Only the first sentence tells how `it` is translated in the second."""
    noun, (first, second) = rng.choice(list(NOUNS)), rng.choices(list(ADJECTIVES), k=2)
    german, pronoun = NOUNS[noun]
    return [
        (f"{noun} is {first}.", f"{german} ist {ADJECTIVES[first]}."),
        (f"it is {second}.", f"{pronoun} ist {ADJECTIVES[second]}."),
    ]


def long_document(rng, sentences):
    return [pair for _ in range(sentences) for pair in pronoun_document(rng)][:sentences]


def write_corpus(prefix, documents):
    for side, language in enumerate(["en", "de"]):
        lines = [line for document in documents for line in ["<d>", *(pair[side] for pair in document)]]
        prefix.with_name(f"{prefix.name}.{language}").write_text("\n".join(lines) + "\n")


def word_vocabulary():
    words = ["is", "it", "ist", "er", "sie", "es", *NOUNS, *(german for german, _ in NOUNS.values())]
    pieces = ["<pad>", "</s>", "<unk>", *words, *ADJECTIVES, *ADJECTIVES.values()]
    source, target = (Tokenizer(language, pieces, [0, 1, 2], 2, {"kind": "words"}) for language in ("en", "de"))
    return Vocabulary(source, target, 0, 1, [], [1], [1])


def tiny_model(variant=("sentence", {}), blended=False, adapter=False, opened=True, max_positions=128, **config):
    """`blended` builds on a T5-like model. `opened` moves its context blocks away from being a no-op."""
    torch.manual_seed(0)
    vocabulary, (name, options) = word_vocabulary(), variant
    size = len(vocabulary.source.pieces)
    if blended:
        stack = StackConfig(2, 2, 24, True, True, "relative", max_positions)
        quirks = {"norm": "rms", "bias": False, "scale_embedding": False, "share_source_target": True}
        transformer = TransformerConfig(size, size, 16, encoder=stack, decoder=stack, **quirks)
    else:
        pre_norm = ARCHITECTURES[name].scratch_pre_norm
        stack = StackConfig(2, 2, 24, pre_norm, pre_norm, max_positions=max_positions)
        transformer = ARCHITECTURES[name].reshape_for_scratch(
            TransformerConfig(size, size, 16, encoder=stack, decoder=stack)
        )
    adapter = AdapterConfig(1) if adapter is True else adapter or None
    model = build_model(ModelConfig(transformer, name, options, blended, adapter, **config), vocabulary)
    for weight_name, weight in model.named_parameters():
        if opened and weight_name.endswith("alpha"):
            weight.data.fill_(0.7)
    return model.eval()


def random_sentences(count, seed=0, longest=7):
    rng = random.Random(seed)
    return [rng.choices(range(3, 31), k=rng.randint(2, longest)) for _ in range(count)]


def snapshot(model):
    return {name: weight.clone() for name, weight in model.state_dict().items()}


def changed(before, after):
    """The names of the tensors that are not bit-identical."""
    return {name for name in before if not torch.equal(before[name], after[name])}


def best_hypotheses(model, documents, settings):
    """For each sentence of documents of token ids."""
    return [found[0] for found in search_documents(model, list(map(as_sources, documents)), settings)]


def denoise(model, document, feedback=None, reports_loss=True, **settings):
    """The report, and the model with the document's changes."""
    changes, report = Denoiser(model, Denoising(**settings), feedback, reports_loss=reports_loss).learn(document)
    return report, changes.applied_to(model) if changes else model
