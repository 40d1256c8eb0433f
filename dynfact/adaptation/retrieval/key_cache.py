"""The decoder's states for the memory's pairs: computed when a pair is first recalled, and kept for later documents."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.decoding.attention import middle_layers, source_attention
from dynfact.decoding.forcing import with_end_markers
from dynfact.decoding.neighbours import Table, keys_of
from dynfact.decoding.rows import log_softmax
from dynfact.models.batch import Batch, History, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState
from dynfact.models.vocabulary import Tokenizer
from dynfact.text.words import NUMBER_WORD_OR_MARK, numbers_and_names, prefix_stem

Pair = tuple[str, str]

_CACHE_BYTES = 128 * 2**20
_TOKENS_AT_ONCE = 600
_ATTENDED = 3


class PairStates(NamedTuple):
    """How the model reads one pair. Each has a row for each token of the translation, and for its end."""

    keys: Tensor
    tokens: Tensor
    log_probs: Tensor
    places: Tensor
    shares: Tensor
    """The source tokens that were attended to most, and their shares of the attention."""


class KeyCache:
    """A least-recently-used cache. Threads may share it, since a pair's keys depend on nothing else."""

    def __init__(self, model: DocumentModel, most_bytes: int = _CACHE_BYTES) -> None:
        self.model, self._room = model, most_bytes
        self._readings: OrderedDict[Pair, PairStates] = OrderedDict()
        self._lock = Lock()
        self._stems = lru_cache(maxsize=4096)(self._find_stems)
        self.tokenise = lru_cache(maxsize=4096)(self._tokenise)

    def fits(self, pair: Pair) -> bool:
        source, target = self.tokenise(pair)
        return 0 < len(source) <= self.model.max_source_tokens and 0 < len(target) <= self.model.max_target_tokens

    def _tokenise(self, pair: Pair) -> tuple[Tokens, Tokens]:
        return self.model.vocabulary.source.encode(pair[0]), self.model.vocabulary.target.encode(pair[1])

    def table(self, pairs: Sequence[Pair]) -> Table:
        with self._lock:
            readings = {pair: self._readings[pair] for pair in pairs if pair in self._readings}
        new = [pair for pair in dict.fromkeys(pairs) if pair not in readings]
        readings |= dict(zip(new, read_pairs(self.model, list(map(self.tokenise, new))), strict=True))
        self._keep(readings)
        keys, tokens, log_probs, _, shares = map(torch.cat, zip(*(readings[pair] for pair in pairs), strict=True))
        numbers, attended, copies = {"": 0}, [], []
        for pair in pairs:
            of_source, copied = (
                [numbers.setdefault(word, len(numbers)) for word in side] for side in self._stems(pair)
            )
            attended.append(tokens.new_tensor(of_source)[readings[pair].places])
            copies += copied
        centre = keys.float().sum(0) / (len(keys) + 1)
        return Table(
            keys=F.normalize(keys.float() - centre),
            centre=centre,
            tokens=tokens,
            log_probs=log_probs,
            pairs=torch.repeat_interleave(tokens.new_tensor(list(map(len, attended)))),
            words=list(numbers),
            attended=torch.cat(attended),
            shares=shares,
            copies=tokens.new_tensor(copies),
        )

    def _find_stems(self, pair: Pair) -> tuple[list[str], list[str]]:
        """Of each source token's word, and of what each target token copies."""
        (source, target), vocabulary = self.tokenise(pair), self.model.vocabulary
        return list(map(prefix_stem, words_by_token(source, vocabulary.source))), copied_words(
            pair[0], target, vocabulary.target
        )

    def _keep(self, readings: dict[Pair, PairStates]) -> None:
        with self._lock:
            for pair, reading in readings.items():
                if self._readings.pop(pair, None) is None:
                    self._room -= reading.keys.nbytes
                self._readings[pair] = reading
            while self._room < 0:
                self._room += self._readings.popitem(last=False)[1].keys.nbytes


@torch.no_grad()
def read_pairs(model: DocumentModel, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[PairStates]:
    """Each pair is read alone, with no context."""
    order = sorted(range(len(pairs)), key=lambda index: len(pairs[index][1]))
    readings: dict[int, PairStates] = {}
    for run in pack([len(pairs[index][1]) + 1 for index in order], _TOKENS_AT_ONCE):
        indices = order[run.start : run.stop]
        sources, targets = zip(*(pairs[index] for index in indices), strict=True)
        encoded, start = model.encode(Batch([[source] for source in sources])), model.vocabulary.target_start
        state = model.start(encoded, encoded.batch.rows, History())
        inputs = Ragged.of_tokens([[*start, *target] for target in targets], model.device)
        features = model.decode(inputs, state).features
        predicts = inputs.pack(inputs.mask.cumsum(1) >= len(start))
        tokens = with_end_markers(model, targets)
        log_probs = log_softmax(model.logits(features.values[predicts])).gather(1, tokens[:, None])[:, 0]
        keys = keys_of(model, state, features).values[predicts].half()
        shares, places = (part[predicts] for part in _most_attended(model, state, inputs, sources))
        sizes = [len(target) + 1 for target in targets]
        columns = (column.split(sizes) for column in (keys, tokens, log_probs, places, shares))
        for index, *parts in zip(indices, *columns, strict=True):
            readings[index] = PairStates(*(part.clone() for part in parts))
    return [readings[index] for index in range(len(pairs))]


def _most_attended(
    model: DocumentModel, state: DecoderState, inputs: Ragged, sources: Sequence[Tokens]
) -> tuple[Tensor, Tensor]:
    """For each input, the largest shares of its attention to the source's own tokens, and where those stand."""
    lengths = inputs.per_token(inputs.values.new_tensor(list(map(len, sources))))[:, None]
    weights = torch.ones(len(lengths), max(_ATTENDED, *map(len, sources)), device=model.device)
    if state.source_queries:  # which an architecture with a decoder of its own lacks
        found = source_attention(state, middle_layers(model))[:, len(model.vocabulary.source_prefix) :]
        weights = F.pad(found, (0, weights.shape[1] - found.shape[1]))
    shares, places = weights.where(torch.arange(weights.shape[1], device=model.device) < lengths, 0).topk(_ATTENDED)
    return F.normalize(shares, p=1), places.minimum(lengths - 1)


# Which words of its source a token of the memory stands for. Its vote is worth less if our source lacks them.


def stems_of(text: str) -> set[str]:
    """With the empty one, which stands for no word."""
    return {"", *map(prefix_stem, NUMBER_WORD_OR_MARK.findall(text))}


def words_by_token(tokens: Tokens, tokenizer: Tokenizer) -> list[str]:
    """The first word or mark that each token is part of."""
    text, spans = tokenizer.locate(tokens, unknown="")
    words, found = NUMBER_WORD_OR_MARK.finditer(text), []
    word = next(words, None)
    for span in spans:
        while word and word.end() <= span.start:
            word = next(words, None)
        found.append(word[0] if word else "")
    return found


def copied_words(source: str, target: Tokens, tokenizer: Tokenizer) -> list[str]:
    """For each token of a translation and for its end, the stem of the number or name that it copies, or nothing."""
    in_source = numbers_and_names(source)
    return [prefix_stem(word) if word in in_source else "" for word in [*words_by_token(target, tokenizer), ""]]
