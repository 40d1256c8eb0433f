"""The check for dropped words, on human references with and without a seeded omission; and the fit of its weights."""

import argparse
import random

import numpy as np
import regex
import torch

from dynfact.backends.transformer import LIKELY, chance_from_signs, neglected_run, omission_signs
from dynfact.decoding.attention import middle_layers, reading_layer, source_attention
from dynfact.decoding.forcing import last_sentence_losses
from dynfact.decoding.sources import Source
from dynfact.formats.parallel import read_parallel
from dynfact.models.batch import Batch, History, Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.loading import load_model
from dynfact.models.ragged import Ragged

_NO_OBJECT_AFTER = (
    "an|auf|aus|bei|bis|durch|für|gegen|hinter|in|mit|nach|ohne|über|um|unter|von|vor|zu|als|wie|und|oder"
)
_OPENERS = "dass|weil|wenn|als|ob|obwohl|während|nachdem|bevor|um|aber|denn|der|die|das|was|wo|wie|da|und"
DROPPED = {
    "clause": regex.compile(rf", (?:{_OPENERS}) (?:[^,.!?\s]+ ){{2,}}[^,.!?\s]+(?:,|(?=[.!?]))"),
    "object": regex.compile(
        rf"(?<=\p{{L}})(?<!\b(?i:{_NO_OBJECT_AFTER})) (?:den|die|das|eine?|einen|seinen?|ihren?)"
        r" (?:\p{Ll}+e[nrs]? )*\p{Lu}[\p{L}-]+"
    ),
}


def cases(pairs: list[tuple[str, str]]) -> list[tuple[str, str, str]]:
    """The kind of fault, the source and the translation."""
    rng, found = random.Random(0), []
    for source, reference in pairs:
        found.append(("none", source, reference))
        for kind, pattern in DROPPED.items():
            if places := list(pattern.finditer(reference)):
                start, end = rng.choice(places).span()
                found.append((kind, source, reference[:start] + reference[end:]))
    return sorted(found, key=lambda case: len(case[2]))


@torch.no_grad()
def forced_attention(model: DocumentModel, sources: list[Tokens], targets: list[Tokens]) -> list[np.ndarray]:
    """What a search would have kept, had it found these targets."""
    state = model.start(model.encode(Batch([[source] for source in sources])), range(len(sources)), History())
    inputs = Ragged.of_tokens([[*model.vocabulary.target_start, *target] for target in targets], model.device)
    model.decode(inputs, state)
    both = torch.stack(
        [source_attention(state, layers) for layers in ([reading_layer(model)], middle_layers(model))], 1
    )
    start, found = len(model.vocabulary.source_prefix), []
    for source, target, weights in zip(sources, targets, inputs.like(both).split(), strict=True):
        weights = weights[-len(target) - 1 :, :, start : start + len(source)]
        weights = weights / weights.sum(2, keepdim=True)
        found.append(((weights[1:, 0] + weights[:-1, 1]) / 2).numpy())
    return found


@torch.no_grad()
def gains_without(
    model: DocumentModel, sources: list[Tokens], targets: list[Tokens], attention: list[np.ndarray]
) -> list[float]:
    """How much likelier each translation is once the source's most neglected words are left out, in nats."""
    spans = [neglected_run(*own, model.vocabulary.source)[1] for own in zip(attention, sources, strict=True)]
    shorter = [[*own[: span.start], *own[span.stop :]] or own for own, span in zip(sources, spans, strict=True)]
    whole, without = (
        last_sentence_losses(model, [[Source(it)] for it in own], targets, 0) for own in (sources, shorter)
    )
    return [gain if span else -8.0 for gain, span in zip((whole - without).clamp(-8, 15).tolist(), spans, strict=True)]


def compare_signs(kinds: np.ndarray, halves: np.ndarray, signs: np.ndarray, gains: np.ndarray) -> None:
    """Each half of the documents is scored with weights and a threshold from the other half."""
    is_fault = kinds == "object"
    for name, own in [("attention", signs), ("leaving out", gains), ("both", np.column_stack([signs, gains]))]:
        is_flagged = np.zeros(len(kinds), bool)
        for half in (0, 1):
            fitted = (halves != half) & (kinds != "clause")
            scores = own @ logistic_fit(own[fitted], is_fault[fitted])[1:]
            is_flagged |= (halves == half) & (scores > np.percentile(scores[fitted & ~is_fault], 98.7))
        whole = is_flagged[kinds == "none"].mean()
        print(f"| {name} | {is_flagged[is_fault].mean():.0%} of objects | {whole:.1%} of whole references |")


def logistic_fit(signs: np.ndarray, is_fault: np.ndarray) -> np.ndarray:
    """By Newton's method. The constant comes first."""
    signs = np.column_stack([np.ones(len(signs)), signs])
    weights = np.zeros(signs.shape[1])
    for _ in range(20):
        chances = 1 / (1 + np.exp(-signs @ weights))
        weights -= np.linalg.solve(signs.T * chances * (1 - chances) @ signs, signs.T @ (chances - is_fault))
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="its path without the language")
    parser.add_argument("--first", type=int, default=0, help="the first document to take")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth document")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--leave-out", action="store_true", help="also try scoring without the neglected words")
    args, gains = parser.parse_args(), []
    model = load_model(args.model, ("en", "de")).eval()
    source, target = model.vocabulary.source, model.vocabulary.target
    documents = read_parallel(args.corpus, "en", "de")[args.first :: args.every]
    tried, signs = cases([pair for document in documents for pair in zip(*document, strict=True)]), []
    for start in range(0, len(tried), 24):
        _, texts, translations = zip(*tried[start : start + 24], strict=True)
        sources = list(map(source.encode, texts))
        targets = list(map(target.encode, translations))
        found = forced_attention(model, sources, targets)
        gains += gains_without(model, sources, targets, found) if args.leave_out else []
        signs += [omission_signs(attention, tokens, source) for attention, tokens in zip(found, sources, strict=True)]
    kinds, chances = np.array([kind for kind, *_ in tried]), np.array([chance_from_signs(*own) for own in signs])
    for kind in ("none", *DROPPED):
        print(f"| {kind} | {(kinds == kind).sum()} | {(chances[kinds == kind] >= LIKELY).mean():.1%} flagged |")
    if args.leave_out:
        half_of = {text: number % 2 for number, (texts, _) in enumerate(documents) for text in texts}
        compare_signs(
            kinds, np.array([half_of[text] for _, text, _ in tried]), np.array(signs), np.array(gains)[:, None]
        )
    print("Fitted here:", logistic_fit(np.array(signs), kinds != "none").round(2))
    print(
        "The chances that 1, 1.2, 1.5 and 2% of references reach:",
        np.percentile(chances[kinds == "none"], [99, 98.8, 98.5, 98]),
    )


if __name__ == "__main__":
    main()
