"""Dynamic-FACT's reconstruction task (section 2.1), its controls, and its feedback experiment."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from random import Random
from typing import TextIO

import torch
from torch import Tensor

from dynfact.adaptation.denoising.settings import Denoising
from dynfact.decoding.beam import Predictor, beam_search
from dynfact.decoding.hypotheses import Request
from dynfact.decoding.rows import alphabet_of
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import PIECE_TOKENS, Document, as_sources
from dynfact.errors import DynfactError
from dynfact.formats.files import read_text, split_lines
from dynfact.models.adapter import Adapter
from dynfact.models.batch import Batch, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import light_copy
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState
from dynfact.models.vocabulary import Tokenizer
from dynfact.storage import writing

_TOKEN_SHARE = 0.15
_OMITTED_SHARE = 0.1


@dataclass(frozen=True)
class Example:
    """One sentence of a corrupted piece."""

    source: Tokens
    target: Tokens
    omitted: bool = False
    """If true, `source` is the two neighbours and `target` the whole sentence. Else `target` is the corrections."""


def corrupt(piece: Sequence[Tokens], model: DocumentModel, random: Random, masked: bool = False) -> list[Example]:
    """Damage 15% of the tokens and omit a tenth of the sentences. With `masked`, only mask tokens, as BERT does."""
    examples = [_corrupt_sentence(sentence, model, random, masked) for sentence in piece]
    omitted = [] if masked else _choose_omitted(len(piece), random)
    for index in omitted:
        around = [examples[other].source for other in (index - 1, index + 1) if 0 <= other < len(piece)]
        examples[index] = Example([token for sentence in around for token in sentence], piece[index], omitted=True)
    source_limit, target_limit = model.max_source_tokens, model.max_target_tokens
    return [
        Example(example.source[:source_limit], example.target[:target_limit], example.omitted) for example in examples
    ]


def _corrupt_sentence(sentence: Tokens, model: DocumentModel, random: Random, masked: bool) -> Example:
    """The target is the chosen tokens in order: each was replaced, deleted, or had another put before it."""
    tokenizer = model.vocabulary.source
    chosen = sorted(random.sample(range(len(sentence)), int(_TOKEN_SHARE * len(sentence) + random.random())))
    damaged = list(sentence[: chosen[0] if chosen else None])
    for place, following in pairwise([*chosen, len(sentence)]):
        if masked:
            damaged.append(tokenizer.unk)
        else:
            stranger = random.choice(tokenizer.ordinary)
            damaged += random.choice([[stranger], [], [stranger, sentence[place]]])
        damaged += sentence[place + 1 : following]
    return Example(damaged, [sentence[place] for place in chosen])


def _choose_omitted(count: int, random: Random) -> list[int]:
    """Never two neighbours, since each is written from the other."""
    wanted = max(1, round(_OMITTED_SHARE * count)) if count > 1 else 0
    omitted: list[int] = []
    for index in random.sample(range(count), count):
        if len(omitted) < wanted and all(abs(index - other) > 1 for other in omitted):
            omitted.append(index)
    return omitted


# Running the adapter on corrupted pieces.

Pieces = Sequence[Sequence[Example]]


def adapter_of(model: DocumentModel) -> Adapter:
    if model.adapter is None:
        raise DynfactError(
            "this model has no adapter to adapt with; train one with: fairseq-train DATA --user-dir dynfact "
            f"--task document_denoising --arch dynfact_{model.config.architecture} --pretrained MODEL "
            "--freeze-translator (see docs/training.md)"
        )
    return model.adapter


def as_batch(pieces: Pieces) -> Batch:
    return Batch([[example.source for example in piece] for piece in pieces])


def targets_of(pieces: Pieces) -> list[Tokens]:
    return [example.target for example in chain(*pieces)]


def adapter_encoders(model: DocumentModel) -> DocumentModel:
    """The model with the adapter's own copy of an encoder that they do not share."""
    adapter = adapter_of(model)
    own = dict(zip(adapter.unshared_names, adapter.unshared, strict=True))
    return light_copy(model, own) if own else model


def encode_for_adapter(encoders: DocumentModel, pieces: Pieces) -> Ragged:
    """A row of states for each example, by `adapter_encoders`."""
    batch = as_batch(pieces)
    return encoders.source_states(encoders.encode(batch), batch.rows, None)


def _start(model: DocumentModel, source: Ragged, pieces: Pieces) -> tuple[DecoderState, int]:
    """The adapter's state once it has read the encoded pieces, and its start token."""
    omitted = send([example.omitted for example in chain(*pieces)], model.device)
    first = model.vocabulary.target_start[0] if model.config.transformer.share_source_target else model.vocabulary.eos
    return adapter_of(model).start(source, omitted), first


def logits_from_source(model: DocumentModel, source: Ragged, pieces: Pieces) -> Tensor:
    adapter, (state, first) = adapter_of(model), _start(model, source, pieces)
    inputs = Ragged.of_tokens([[first, *target] for target in targets_of(pieces)], model.device)
    return adapter.logits(model.transformer, adapter.decode(model.transformer, inputs, state).features.values)


def reconstruction_logits(model: DocumentModel, pieces: Pieces) -> Tensor:
    """predictions × source vocabulary, for each example's target and then its end marker."""
    return logits_from_source(model, encode_for_adapter(adapter_encoders(model), pieces), pieces)


@torch.no_grad()
def reconstruct(model: DocumentModel, pieces: Pieces) -> list[Tokens]:
    """The adapter's own greedy answer to each example."""
    state, first = _start(model, encode_for_adapter(adapter_encoders(model), pieces), pieces)
    requests = [Request(min(len(example.source) + 4, model.max_target_tokens)) for example in chain(*pieces)]
    predictor, greedy = _Reconstructing(model, state, [[first]] * len(requests)), SearchSettings(beam=1, min_length=0)
    endings = beam_search([predictor], requests, greedy, alphabet_of(model, model.vocabulary.source))
    return [endings.hypothesis(number, 0).tokens for number in range(len(requests))]


class _Reconstructing(Predictor):
    def __init__(self, model: DocumentModel, state: DecoderState, prefixes: Sequence[Tokens]) -> None:
        super().__init__(state, prefixes)
        self._adapter, self._transformer = adapter_of(model), model.transformer

    def predict(self, tokens: Ragged) -> Tensor:
        features = self._adapter.decode(self._transformer, tokens, self.state).features
        return self._adapter.logits(self._transformer, features.values).float().log_softmax(-1)


# What the update for one document is trained on: the paper's task, or one of its controls.

Feedback = Callable[[Example, Tokens], Tokens]
"""Given an example and the adapter's answer to it, the target to train on (the paper's table 9)."""


class Objective:
    def __init__(
        self, model: DocumentModel, document: Document, settings: Denoising, feedback: Feedback | None
    ) -> None:
        self.model, self.document, self.task, self.feedback = model, document, settings.task, feedback
        # From the text alone, so that neither neighbours nor position nor shard can matter.
        digest = hashlib.sha256(repr((settings.seed, [list(sentence) for sentence in document])).encode()).digest()
        self.seed = int.from_bytes(digest[:7])

    def copies(self, count: int) -> list[list[Pieces]]:
        """Each copy of the document, in batches of pieces."""
        if self.task == "translation":
            found = search_documents(self.model, [as_sources(self.document)], SearchSettings(beam=1))
            pairs = [
                Example(source, best.tokens)
                for source, (best, *_) in zip(self.document, found, strict=True)
                if not best.flags
            ]
            return [self.of_pairs(pairs)] * count
        return [self.batches(self._corrupted(Random(self.seed + copy))) for copy in range(count)]

    def of_pairs(self, pairs: Sequence[Example]) -> list[Pieces]:
        """Consecutive sentences with their translations, in batches of pieces."""
        return self.batches(self._cut(pairs, [len(pair.source) for pair in pairs]))

    def _corrupted(self, random: Random) -> Pieces:
        sentences = random.sample(list(self.document), len(self.document)) if self.task == "noisy" else self.document
        pieces = self._cut(sentences, list(map(len, sentences)))
        return [self._retarget(corrupt(piece, self.model, random, self.task == "masked"), random) for piece in pieces]

    def _retarget(self, piece: list[Example], random: Random) -> list[Example]:
        if self.task == "fake":
            words = self.model.vocabulary.source.ordinary
            return [replace(example, target=random.choices(words, k=len(example.target))) for example in piece]
        if self.feedback:
            answers = zip(piece, reconstruct(self.model, [piece]), strict=True)
            limit = self.model.max_target_tokens
            return [replace(example, target=self.feedback(example, answer)[:limit]) for example, answer in answers]
        return piece

    def _cut(self, items: Sequence, sizes: list[int]) -> list[Sequence]:
        return [items[run.start : run.stop] for run in pack(sizes, PIECE_TOKENS, self.model.config.piece_sentences)]

    @staticmethod
    def batches(pieces: Pieces) -> list[Pieces]:
        sizes = [sum(len(example.source) for example in piece) for piece in pieces]
        return [pieces[run.start : run.stop] for run in pack(sizes, PIECE_TOKENS // 2)]


# The paper's feedback experiment (table 9): training on the adapter's answers, raw or corrected by a person.


class OwnAnswers:
    """Fake feedback. With a `sheet`, it also writes each answer down for a person to correct."""

    def __init__(self, tokenizer: Tokenizer, sheet: TextIO | None = None) -> None:
        self.tokenizer, self.sheet = tokenizer, sheet

    def __call__(self, example: Example, answer: Tokens) -> Tokens:
        if self.sheet:
            texts = {"input": example.source, "original": example.target, "answer": answer}
            entry = {name: self.tokenizer.decode(tokens) for name, tokens in texts.items()}
            with writing(self.sheet.name):
                print(json.dumps(entry, ensure_ascii=False), file=self.sheet, flush=True)
        return answer


class CorrectedAnswers:
    """Real feedback, from such a sheet. The noise is seeded by the text, so the same inputs come up again."""

    def __init__(self, tokenizer: Tokenizer, path: Path) -> None:
        self.tokenizer, self.path = tokenizer, path
        self.answers: dict[tuple[str, str], Tokens] = {}
        for number, line in enumerate(split_lines(read_text(path)), start=1):
            try:
                if line.strip():
                    entry = json.loads(line)
                    self.answers[entry["input"], entry["original"]] = tokenizer.encode(entry["answer"])
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise DynfactError(f"{path}, line {number}: expected JSON with input, original and answer") from error

    def __call__(self, example: Example, answer: Tokens) -> Tokens:
        key = self.tokenizer.decode(example.source), self.tokenizer.decode(example.target)
        if key not in self.answers:
            raise DynfactError(f"{self.path} has no answer for {key[0]!r}: was it written with other settings?")
        return self.answers[key]
