"""Our Transformer as a back end, with its check for omissions and its primer for a form of address."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import pairwise, starmap

import numpy as np
import regex
from torch import Tensor, nn

from dynfact.backends.alignment import align_all
from dynfact.backends.protocol import Backend, Candidate, Candidates, Lesson, Passage, Query, Settled
from dynfact.checks.untranslated import is_untranslated
from dynfact.decoding.forcing import last_sentence_losses, score_alternatives
from dynfact.decoding.hypotheses import Hypothesis, Ranked
from dynfact.decoding.monitor import Watch
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import Progress, SearchSettings, no_progress
from dynfact.decoding.sources import Source, context_size, with_context
from dynfact.languages import language_of
from dynfact.languages.address import words_of_other_form
from dynfact.models.batch import Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import light_copy
from dynfact.models.lora import Lora
from dynfact.models.vocabulary import Tokenizer, Vocabulary
from dynfact.text.words import UNSPACED, is_content, is_in_source_language, length_in_letters

_LONGER_THAN_TITLES = 6  # words; a name or a title may rightly stay in its language
_LONG_ENOUGH_TO_COMPARE = 14  # tokens
_LEAST_LENGTH_RATIO = 0.45
_LONGEST_KEPT = 1000  # characters
_WORD = regex.compile(r"\S{1,200}")
_normalised = partial(unicodedata.normalize, "NFKC")


@dataclass
class _Read:
    """A source as the model reads it."""

    tokens: list[int]
    tokenizer: Tokenizer

    @cached_property
    def text(self) -> str:
        return self.tokenizer.decode(self.tokens)


class TransformerBackend(Backend):
    drafts_together = True

    def __init__(self, model: DocumentModel, search: SearchSettings) -> None:
        self.model, self.search = model, replace(search, attention=True)
        self.network: nn.Module = model.transformer
        self.width, self.batch_sentences = model.config.transformer.width, search.batch_size
        self.is_accelerated = model.device.type != "cpu"
        self._source, self._target = model.vocabulary.source, model.vocabulary.target
        self._reader = with_context(model, search.context)  # refuses a context that the model cannot give
        self._cues = None if self._reader is model else self._reader.cues
        self._read_lately = lru_cache(maxsize=2**13)(self._tokenise)
        self._unreadable_in_word = lru_cache(maxsize=2**16)(self._find_unreadable)

    def for_document(self, lora: Lora | None = None) -> "TransformerBackend":
        if lora is None:
            return self
        own = copy(self)
        own.model = light_copy(self.model)
        own.network = own.model.transformer
        lora.attach_to(own.network)
        if lora.has_latents:
            own.model.transformer.decoder.latents = lora.latents
        return own

    def _read(self, text: str) -> _Read:
        """Most steps of the loop ask about the same sentence."""
        return self._read_lately(text) if len(text) <= _LONGEST_KEPT else self._tokenise(text)

    def _tokenise(self, text: str) -> _Read:
        return _Read(self._source.encode(text), self._source)

    def unreadable(self, text: str) -> list[tuple[int, int]]:
        has_unknown = len(text) > _LONGEST_KEPT or self._source.unk in self._read(text).tokens
        if text.isascii() and not has_unknown:
            return []
        return [
            (word.start() + start, word.start() + end)
            for word in _WORD.finditer(text)
            if has_unknown or not word[0].isascii()
            for start, end in self._unreadable_in_word(word[0])
        ]

    def _find_unreadable(self, word: str) -> list[tuple[int, int]]:
        """A character that is unknown alone may be known inside a piece, so the word's own encoding decides."""
        tokenizer = self._source
        tokens = tokenizer.encode(word)
        if tokenizer.unk not in tokens and word.isascii():
            return []
        characters, missing = list(regex.finditer(r"\X", word)), []
        if tokenizer.unk in tokens:
            read = Counter(_normalised("".join(tokenizer.letters(token) for token in tokens)))
            lost = Counter(_normalised(word)) - read
            missing = [it for it in characters if not lost.keys().isdisjoint(_normalised(it[0]))]
            # A vocabulary of whole words loses the known letters of a word too.
            missing = [it for it in missing if tokenizer.unk in tokenizer.encode(it[0])] or missing or characters
        return sorted({it.span() for it in [*missing, *(it for it in characters if self._is_changed(it[0]))]})

    def _is_changed(self, character: str) -> bool:
        """Tokenizers normalise ² to 2 and ™ to TM, which reads as something else."""
        is_symbol = unicodedata.category(character[0]) in ("No", "So")
        return is_symbol and self._source.decode(self._source.encode(character)) != character

    def context_start(self, index: int) -> int:
        return max(0, index - context_size(self._reader, self.search.context))

    def reads_translations(self, source: str) -> bool:
        return self._reader.history != "none" and self._reader.wants_context(self._read(source).tokens)

    def stands_alone(self, source: str) -> bool:
        """A model that was trained on single sentences reads the one before only for a sentence with a cue."""
        if self._cues:
            return not self._cues.search(self._read(source).text)
        return context_size(self._reader, self.search.context) == 0

    def draft(
        self, passages: Sequence[Passage], watch: Watch | None = None, progress: Progress = no_progress
    ) -> list[Candidates]:
        documents, asked = [], []
        for passage in passages:
            primers = [_Primer.of(sentence, self.model.vocabulary) for sentence in passage]
            sources = _tokenise_passage(self.model, passage, lambda text: self._read(text).tokens)
            documents.append([primer.put_before(source) for primer, source in zip(primers, sources, strict=True)])
            queries = ((it, primer) for it, primer in zip(passage, primers, strict=True) if isinstance(it, Query))
            asked += [(self._read(query.source), primer, bool(query.hints)) for query, primer in queries]
        found = search_documents(self.model, documents, self.search, watch, progress)
        return [
            Ranked(len(hypotheses), partial(self._candidate, *own, hypotheses))
            for own, hypotheses in zip(asked, found, strict=True)
        ]

    def _candidate(
        self, source: _Read, primer: "_Primer", with_pieces: bool, hypotheses: Sequence[Hypothesis], rank: int
    ) -> Candidate:
        hypothesis = hypotheses[rank]
        text = language_of(self._target.language).respell(self._target.decode(hypothesis.tokens))
        flags = set(hypothesis.flags)
        if not text:
            flags.add("empty")
        length = len(source.tokens)
        if length >= _LONG_ENOUGH_TO_COMPARE and len(hypothesis.tokens) < _LEAST_LENGTH_RATIO * length:
            flags.add("short")
        pair = self._source.language, self._target.language
        is_copy = is_untranslated(source.text, text, pair)
        if is_copy or (len(text.split()) >= _LONGER_THAN_TITLES and is_in_source_language(text, pair)):
            flags.add("untranslated")
        omission = 0.0
        if (attention := hypothesis.attention) is not None:
            omission = omission_chance(primer.take_from(attention), source.tokens, self._source)
        if omission >= LIKELY and not flags:
            flags.add("dropped")
        return Candidate(
            text,
            tuple(sorted(flags)),
            hypothesis.repairs,
            hypothesis.uncertainty,
            tuple(hypothesis.log_probs),
            omission,
            self._pieces(hypothesis.tokens) if with_pieces else (),
        )

    def _pieces(self, tokens: Sequence[int]) -> tuple[str, ...]:
        text, spans = self._target.locate(tokens)
        return tuple(text[start:end] for start, end in pairwise([0, *(span.stop for span in spans)]))

    def losses(self, lessons: Sequence[Lesson]) -> Tensor:
        model, passages, targets = self.model, [], []
        for lesson in lessons:
            *context, source = _tokenise_passage(model, [*lesson.context, lesson.query])
            passages.append([*context, replace(source, tokens=source.tokens[: model.max_source_tokens])])
            targets.append(self._target.encode(lesson.translation)[: model.max_target_tokens // 2])
        return last_sentence_losses(model, passages, targets, self.search.context)

    def align(self, source: str, target: str) -> np.ndarray:
        return self.align_all([(source, target)])[0]

    def align_all(self, pairs: Sequence[tuple[str, str]]) -> list[np.ndarray]:
        return align_all(self.model, pairs, self.search.batch_tokens)


def _tokenise_passage(
    model: DocumentModel, passage: Passage, encode: Callable[[str], Tokens] | None = None
) -> list[Source]:
    encode_source, encode_target = encode or model.vocabulary.source.encode, model.vocabulary.target.encode
    changes = next((sentence.changes for sentence in passage if isinstance(sentence, Query)), None)
    sources = []
    for sentence in passage:
        tokens = encode_source(sentence.source)
        if isinstance(sentence, Query):
            forced = encode_target(sentence.prefix) if sentence.prefix else ()
            avoided = tuple(run for word in sentence.avoided for run in _runs_of(word, model.vocabulary.target))
            sources.append(Source(tokens, changes, forced, neighbours=sentence.neighbours, avoided=avoided))
        else:
            translation = None if sentence.translation is None else encode_target(sentence.translation)
            sources.append(Source(tokens, changes, is_context=True, translation=translation))
    return sources


def _runs_of(word: str, tokenizer: Tokenizer) -> list[Tokens]:
    """The runs of tokens that begin a word in a translation."""
    runs = [tokenizer.encode(word), *(tokenizer.encode_anywhere(word) if UNSPACED.match(word) else ())]
    return [run for run in dict.fromkeys(map(tuple, runs)) if run]


def score_translations(
    model: DocumentModel, items: Sequence[tuple[Sequence[tuple[str, str]], str, Sequence[str]]], context: int | None
) -> list[list[float]]:
    """An item is earlier pairs, a source and translations of it. Returns the log-probability of each of those."""
    passages = [_tokenise_passage(model, [*starmap(Settled, earlier), Query(source)]) for earlier, source, _ in items]
    alternatives = [list(map(model.vocabulary.target.encode, translations)) for _, _, translations in items]
    return score_alternatives(model, passages, alternatives, context)


# How likely it is that a translation leaves something out, by the words of the source that it never attends to.

LIKELY = 0.78
"""From this chance on, a translation is flagged."""

_COVERED = 0.2  # of one token's attention; a word that gets less widens a gap, and one that gets more narrows it
_ANCHORED = 0.35  # a token that gives no source token so much is a sign of free wording, not of an omission
_FUNCTION_WORD = 0.4  # the weight of its letters, beside those of a content word
# A logistic regression, fitted to references with and without a seeded omission. See scripts/benchmarks/omissions.py.
_CONSTANT, _PER_GAP, _PER_FREE_TOKEN = -3.05, 3.28, -0.36


def omission_chance(attention: np.ndarray, source: Sequence[int], tokenizer: Tokenizer) -> float:
    """`attention` is target tokens × source tokens, with rows that add up to 1."""
    return chance_from_signs(*omission_signs(attention, source, tokenizer)) if attention.size else 0.0


def chance_from_signs(gap: float, freedom: float) -> float:
    log_odds = _CONSTANT + _PER_GAP * gap + _PER_FREE_TOKEN * freedom
    return (1 + math.tanh(log_odds / 2)) / 2


def omission_signs(attention: np.ndarray, source: Sequence[int], tokenizer: Tokenizer) -> tuple[float, float]:
    """The size of the worst run of neglected words, and how many tokens of the translation have no clear origin."""
    size, _ = neglected_run(attention, source, tokenizer)
    return math.log1p(size), float(np.maximum(_ANCHORED - attention.max(1), 0).sum())


def neglected_run(attention: np.ndarray, source: Sequence[int], tokenizer: Tokenizer) -> tuple[float, range]:
    """The size and the tokens of the worst one."""
    peaks, gap, first, worst = attention.max(0).tolist(), 0.0, 0, (0.0, range(0))
    pieces = list(map(tokenizer.letters, source))
    starts = [
        place
        for place in range(1, len(source))
        if not pieces[place].isalnum()
        or tokenizer.starts_word(source[place - 1], source[place])
        or _is_unspaced(pieces[place])
    ]
    for start, end in pairwise([0, *starts, len(source)]):
        if weight := _weight_of("".join(pieces[start:end]), tokenizer.language):
            first = first if gap else start
            gap = max(0.0, gap + weight * math.log(_COVERED / (max(peaks[start:end]) + 1e-3)))
            if gap > worst[0]:
                worst = gap, range(first, end)
    return worst


@lru_cache(maxsize=2**16)
def _weight_of(word: str, language: str) -> float:
    """Punctuation has none."""
    return (
        length_in_letters(word) / 4 * (1 if is_content(word, language) else _FUNCTION_WORD) if word.isalnum() else 0.0
    )


@lru_cache(maxsize=2**16)
def _is_unspaced(piece: str) -> bool:
    """Such a piece counts as a word. Otherwise attention to any part of a Chinese clause would cover all of it."""
    return bool(UNSPACED.match(piece))


# Leading a translation model to a form of address. It is given a short sentence in that form before the one to
# translate, and goes on as that began, verbs and all.


@dataclass(frozen=True)
class _Primer:
    """A sentence and its translation, to put before another. An empty primer changes nothing."""

    source: Tokens = ()
    translation: Tokens = ()
    avoided: tuple[Tokens, ...] = ()

    @classmethod
    def of(cls, sentence: Query | Settled, vocabulary: Vocabulary) -> "_Primer":
        if isinstance(sentence, Settled) or not (sentence.formality and sentence.primer):
            return cls()
        source, target = vocabulary.source, vocabulary.target
        text, translation = sentence.primer
        words = words_of_other_form(sentence.formality, sentence.source, (source.language, target.language))
        # A word can also be written without the mark of its start, as after a bracket.
        glued = [target.encode(f"({word}")[len(target.encode("(")) :] for word in words]
        avoided = [tokens for tokens in [*map(target.encode, words), *glued] if tokens and target.unk not in tokens]
        return cls(source.encode(text), target.encode(translation), tuple(avoided))

    def put_before(self, source: Source) -> Source:
        if not self.source:
            return source
        return replace(
            source,
            tokens=[*self.source, *source.tokens],
            lead_in=self.translation,
            avoided=[*self.avoided, *source.avoided],
        )

    def take_from(self, attention: np.ndarray) -> np.ndarray:
        """`attention` is target tokens × source tokens."""
        return attention[:, len(self.source) :]
