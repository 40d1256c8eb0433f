"""How far a translation can be trusted, from 0 to 100. It orders segments for reading, and is no probability."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate, pairwise
from statistics import fmean

from dynfact.backends.protocol import Candidate
from dynfact.memory.translation_memory import Memory
from dynfact.terms.glossary import Term
from dynfact.terms.occurrences import find_term
from dynfact.text.spans import Span
from dynfact.text.words import find_words, fold, length_in_letters, word_pairs, words_of
from dynfact.translation.sentence import Sentence

WEIGHTS = {
    "constant": 113.8,
    "doubt": -234.0,
    "omission": -16.9,
    "new wording": -13.7,
}
"""The sum of a sentence's signs times these estimates its chrF. scripts/benchmarks/confidence.py fits them."""

_USUAL_DOUBT = 0.04  # wrong tokens for each letter
_USUAL_LETTERS = 6  # added to each text, so that one token does not decide a label
_LONGEST_ENDING = 2  # letters
_EXAMPLES = 8  # of the memory's pairs, for each word and each two words in a row
_MIDDLE_CHRF, _CHRF_STEP = 55, 20  # the estimate that gives 50, and how much more gives 88
_MOST_FOR_A_MODEL = 99  # 100 is for a person's translation
_MOST_IF_FLAGGED = 30
_MOSTLY_RIGHT = {"same-as-match", "changed-word"}  # by chrF, such lines are no worse than others

_Examples = Callable[[tuple[str, ...]], tuple[set[str], set[str]]]
"""From a phrase to the word pairs of the memory's sources that have it, and those of their translations."""


def give_confidences(sentences: Sequence[Sentence], memory: Memory) -> None:
    """To sentences that the model has translated. Their flags are left to their segments."""
    for sentence, own in zip(sentences, signs(sentences, memory), strict=True):
        sentence.confidence = on_scale(sum(weight * sign for weight, sign in zip(WEIGHTS.values(), own, strict=True)))


def signs(sentences: Sequence[Sentence], memory: Memory) -> Iterator[list[float]]:
    """Of each, in the order of `WEIGHTS`."""
    examples = cache(partial(_examples, memory)) if len(memory) else None
    for sentence in sentences:
        text = " ".join(candidate.text for candidate in sentence.accepted)
        terms, language = [match.term for match in sentence.binding_terms], memory.pair[1]
        chosen = [text[start:end] for start, end in _term_spans(terms, text, language)]
        yield [
            1.0,
            _doubt(sentence.accepted, terms, chosen, language),
            max((candidate.omission for candidate in sentence.accepted), default=0.0),
            _new_wording(sentence, text, chosen, examples) if examples else 0.0,
        ]


def _doubt(drafts: Sequence[Candidate], terms: Sequence[Term], chosen: Sequence[str], language: str) -> float:
    """The root of how many wrong tokens the model expects for each letter.

    For each token, a rare word would seem safe: it is cut into many, and most of them are easy to guess. The words
    that the user has `chosen` count as usual ones, or as the rest of the text if that is better.
    """
    wrong = sum(-math.expm1(min(0.0, value)) for draft in drafts for value in _own_log_probs(draft, terms, language))
    in_terms = sum(map(length_in_letters, chosen))
    letters = max(0, sum(length_in_letters(draft.text) for draft in drafts) - in_terms) + _USUAL_LETTERS
    rate = (wrong + _USUAL_DOUBT * _USUAL_LETTERS) / letters
    return math.sqrt(fmean([rate, min(rate, _USUAL_DOUBT)], [letters, in_terms]))


def _own_log_probs(draft: Candidate, terms: Sequence[Term], language: str) -> Sequence[float]:
    """Without those of the terms, or of the words that were replaced when the terms were put in."""
    if not (terms and draft.pieces):
        return draft.log_probs
    drafted, kept = "".join(draft.pieces), {fold(word.text) for word in find_words(draft.text, language)}
    replaced = [(word.start, word.end) for word in find_words(drafted, language) if fold(word.text) not in kept]
    spans = [*_term_spans(terms, drafted, language), *replaced]
    # A token that is only a space begins the next word.
    ends = (end + piece.isspace() for piece, end in zip(draft.pieces, accumulate(map(len, draft.pieces)), strict=True))
    excused = {place for place, end in enumerate(ends) if any(low < end <= high for low, high in spans)}
    return [value for place, value in enumerate(draft.log_probs) if place not in excused]


def _term_spans(terms: Sequence[Term], text: str, language: str) -> set[Span]:
    """The rest of a compound that begins with a term is the model's choice."""
    spans = set()
    for term in terms:
        longest = max(len(word) for target in term.targets for word in target.split()) + _LONGEST_ENDING
        spans |= {(start, min(end, start + longest)) for start, end in find_term(term, text, language)}
    return spans


def _new_wording(sentence: Sentence, text: str, chosen: Sequence[str], examples: _Examples) -> float:
    """The share of its word pairs that the memory lacks, less its source's, so an unrelated memory says little."""
    words = words_of(sentence.source)
    found = [examples(phrase) for phrase in [*zip(words), *pairwise(words)]]
    found += [(_pairs(match.source), _pairs(match.target)) for match in sentence.matches]
    terms = [sentence.source[match.start : match.end] for match in sentence.binding_terms]
    ours = _new_share(text, chosen, [targets for _, targets in found])
    return ours - _new_share(sentence.source, terms, [sources for sources, _ in found])


def _new_share(text: str, terms: Sequence[str], known: Sequence[set[str]]) -> float:
    """A pair with a term's word is not new."""
    words, in_terms = words_of(text), set(words_of(" ".join(terms)))
    pairs = zip(word_pairs(words), pairwise(["", *words, ""]), strict=True)
    return fmean([in_terms.isdisjoint(both) and not any(pair in own for own in known) for pair, both in pairs])


def _examples(memory: Memory, phrase: tuple[str, ...]) -> tuple[set[str], set[str]]:
    found = memory.with_phrase(phrase, _EXAMPLES)
    return _pairs(*(source for source, _ in found)), _pairs(*(target for _, target in found))


def _pairs(*texts: str) -> set[str]:
    return {pair for text in texts for pair in word_pairs(words_of(text))}


def on_scale(chrf: float) -> int:
    """It flattens towards its ends, so that a well-tuned model's segments do not all get the top."""
    return min(_MOST_FOR_A_MODEL, round(50 + 50 * math.tanh((chrf - _MIDDLE_CHRF) / _CHRF_STEP)))


def segment_confidence(sentences: Sequence[Sentence], flags: Sequence[str]) -> int:
    """The mean, by length, of the sentences that the model translated. Their minimum would put long segments last."""
    drafted = [(it.confidence, len(it.source) + 1) for it in sentences if it.confidence is not None]
    return with_flags(round(fmean(*zip(*drafted, strict=True))) if drafted else 100, flags)


def with_flags(confidence: int, flags: Sequence[str]) -> int:
    return confidence * _MOST_IF_FLAGGED // 100 if lowers_confidence(flags) else confidence


def lowers_confidence(flags: Sequence[str]) -> bool:
    return bool(set(flags) - _MOSTLY_RIGHT)
