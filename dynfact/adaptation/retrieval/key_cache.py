"""The decoder's states for the memory's pairs: computed when a pair is first recalled, and kept for later documents."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, repeat
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.decoding.attention import middle_layers, source_attention
from dynfact.decoding.forcing import with_end_markers
from dynfact.decoding.neighbours import Table, keys_of
from dynfact.decoding.rows import log_softmax
from dynfact.models.batch import Batch, History, Tokens, pack
from dynfact.models.context.base import DocumentModel
from dynfact.models.context.stacked import is_limited_by_launches
from dynfact.models.devices import in_batches_that_fit
from dynfact.models.ragged import Ragged, send
from dynfact.models.state import DecoderState
from dynfact.models.vocabulary import Tokenizer
from dynfact.text.words import NUMBER_WORD_OR_MARK, numbers_and_names, prefix_stem

Pair = tuple[str, str]

_CACHE_BYTES = 128 * 2**20
_TOKENS_ON_A_PROCESSOR, _TOKENS_ON_A_GPU = 600, 2**14  # read at once
_LOGITS_AT_ONCE = 2**27
_ATTENDED = 3


class PairStates(NamedTuple):
    """How the model reads one pair. Each has a row for each token of the translation, and for its end."""

    keys: Tensor
    facts: Tensor
    """rows × (1 + 2 × `_ATTENDED`): the token's log-probability, the places of the source tokens that were attended to
    most, and their shares of the attention. They are one tensor, since each costs a GPU a copy for every pair."""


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
        return self.tables([pairs])[0]

    def tables(self, lists: Sequence[Sequence[Pair]]) -> list[Table]:
        """A table for each list of pairs. The new pairs of all are read together."""
        if not (pairs := dict.fromkeys(chain(*lists))):
            return []
        with self._lock:
            readings = {pair: self._readings[pair] for pair in pairs if pair in self._readings}
        new = [pair for pair in pairs if pair not in readings]
        readings |= dict(zip(new, read_pairs(self.model, list(map(self.tokenise, new))), strict=True))
        self._keep(readings)
        return [self._table(own, [readings[pair] for pair in own]) for own in lists]

    def _table(self, pairs: Sequence[Pair], readings: Sequence[PairStates]) -> Table:
        """Nothing here waits for a GPU, which meanwhile reads the pairs."""
        keys, facts = map(torch.cat, zip(*readings, strict=True))
        log_probs, places, shares = facts.split([1, _ATTENDED, _ATTENDED], 1)
        numbers = {"": 0}
        of_sources: list[int] = []
        rows: list[tuple[int, int, int, int]] = []
        for number, pair in enumerate(pairs):
            stems, copied = ([numbers.setdefault(word, len(numbers)) for word in side] for side in self._stems(pair))
            target = [*self.tokenise(pair)[1], self.model.vocabulary.eos]
            rows += zip(target, copied, repeat(number), repeat(len(of_sources)))
            of_sources += stems
        tokens, copies, pair_numbers, starts = send(torch.from_numpy(np.array(rows).T.copy()), keys.device)
        keys = keys.float()
        centre = keys.sum(0) / (len(keys) + 1)
        return Table(
            keys=F.normalize(keys - centre),
            centre=centre,
            tokens=tokens,
            log_probs=log_probs[:, 0],
            pairs=pair_numbers,
            words=list(numbers),
            attended=send(of_sources, keys.device)[starts[:, None] + places.long()],
            shares=shares,
            copies=copies,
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
    at_once = _TOKENS_ON_A_GPU if is_limited_by_launches(model.device) else _TOKENS_ON_A_PROCESSOR
    batches = (order[run.start : run.stop] for run in pack([len(pairs[index][1]) + 1 for index in order], at_once))
    readings: dict[int, PairStates] = {}
    for indices, found in in_batches_that_fit(lambda some: _read(model, [pairs[index] for index in some]), batches):
        readings.update(zip(indices, found, strict=True))
    return [readings[index] for index in range(len(pairs))]


def _read(model: DocumentModel, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[PairStates]:
    sources, targets = zip(*pairs, strict=True)
    encoded, start = model.encode(Batch([[source] for source in sources])), model.vocabulary.target_start
    tokens = with_end_markers(model, targets)[:, None]
    state = model.start(encoded, encoded.batch.rows, History())
    inputs = Ragged.of_tokens([[*start, *target] for target in targets], model.device)
    features = model.decode(inputs, state).features
    is_prediction = [place >= len(start) - 1 for target in targets for place in range(len(start) + len(target))]
    predicts = send(torch.from_numpy(np.flatnonzero(is_prediction)), model.device)
    at_once = _LOGITS_AT_ONCE // model.config.transformer.target_vocab
    parts = zip(features.values[predicts].split(at_once), tokens.split(at_once), strict=True)
    log_probs = torch.cat([log_softmax(model.logits(some)).gather(1, wanted) for some, wanted in parts])
    shares, places = _most_attended(model, state, inputs, sources)
    keys = keys_of(model, state, features).values[predicts].half()
    facts = torch.cat([log_probs, places[predicts].float(), shares[predicts]], 1)
    # Each pair gets tensors of its own, so that the cache can drop it. This copies them all in a few launches.
    sizes = [len(target) + 1 for target in targets]
    return list(map(PairStates, *(torch._foreach_mul(column.split(sizes), 1) for column in (keys, facts))))


def _most_attended(
    model: DocumentModel, state: DecoderState, inputs: Ragged, sources: Sequence[Tokens]
) -> tuple[Tensor, Tensor]:
    """For each input, the largest shares of its attention to the source's own tokens, and where those stand."""
    lengths = inputs.per_token(send(list(map(len, sources)), model.device))[:, None]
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
