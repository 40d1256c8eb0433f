"""Where a sentence differs from its near match, the match knows nothing, yet its wording can tip the model's choice.

So such places are put to the model without the memory. A draft is doubted there if it has another word than a plain
draft, or if it suits a *rival* source, which lacks the word or has the match's, about as well as it suits its own. By
how many nats it is likelier for its own source is its *lead*.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from rapidfuzz import fuzz

from dynfact.backends.protocol import Candidate, Candidates, Passage
from dynfact.languages import language_of
from dynfact.text.diff import changed_spans, differences
from dynfact.text.words import Word, find_words, fold, is_content, stemmer, tidy, words_of
from dynfact.translation.document_state import DocumentState
from dynfact.translation.gathering import Gatherer
from dynfact.translation.sentence import Sentence

_CLOSE_PERCENT = 75  # with a looser match, the plain draft's word is as often the wrong one
_MOST_CHANGED = 2  # words in a row; a longer run is its own context
_SHORTEST, _LONGEST_FUNCTION_WORD = 3, 4  # letters; lists of stop words also hold "page" and "years"
_EXAMPLES = 20  # of the memory's pairs, for each word
_SOMETIMES, _OFTEN = 0.1, 0.4  # of those examples
_FAINT, _CLEAR, _CERTAIN = 0.25, 0.4, 0.55  # of a word's attention, to the source word that it may translate
_SAFE_LEAD = 5.0  # over a source that lacks a word; a draft with less may have no word for it
_CLEAR_LEAD = 2.0  # over a source with the match's words
_LEAST_SHARE = 0.4  # of the plain draft's lead
_WEAKER_VOTES = 0.2


class _Rival(NamedTuple):
    source: str
    word: Word | None = None
    """The word that it lacks. Without one, it has the match's words in one place."""


class _Doubts(NamedTuple):
    """What is worth a plain draft."""

    draft: Candidate
    words: Mapping[Word, str]
    """Changed words of the source, with the draft's word for each, which the memory does not vouch for."""
    leads: Mapping[_Rival, float]
    """Those that are small."""


class _Lack(NamedTuple):
    """One place in which a draft falls short of the plain draft."""

    wanted: str = ""
    """The plain draft's word."""
    avoided: str = ""
    """The draft's, if the two only disagree about a word."""
    old: _Rival | None = None
    """The source with the match's words, if the draft suits that better."""
    can_be_mended: bool = True


def compare_with_plain(drafted: Mapping[DocumentState, Sequence[Sentence]]) -> None:
    """Put first a draft that has the memory's wording and says what the source does, or else doubt the sentence."""
    model = Gatherer(next(iter(drafted)).backend)
    near = [_Comparison(model, own, it) for own in drafted for it in drafted[own] if it.matches and it.query.neighbours]
    found = zip(near, model.each(lambda it: it.doubts(it.draft), near), strict=True)
    doubted = {comparison: own for comparison, own in found if own.words or own.leads}
    plain = model.draft([it.sentence.in_context(neighbours=None) for it in doubted])
    for comparison, candidates in zip(doubted, plain, strict=True):
        comparison.plain, comparison.plain_candidates = candidates[0], candidates
    lacks = dict(zip(doubted, model.each(lambda it: it.lacks(doubted[it]), list(doubted)), strict=True))
    for comparison in near:
        comparison.sentence.is_doubted = not all(map(comparison.is_matter_of_taste, lacks.get(comparison, ())))

    def mend(offers: Mapping[_Comparison, Candidates]) -> list[_Comparison]:
        """Returns those that are left."""
        found = model.each(lambda it: it.mended(lacks[it], offers[it]), list(offers))
        for sentence, mended in zip((it.sentence for it in offers), found, strict=True):
            if mended:
                sentence.candidates = [replace(mended, repairs=(*mended.repairs, "plain-word")), *sentence.candidates]
                sentence.is_doubted = False
        return [it for it, mended in zip(offers, found, strict=True) if not mended]

    mendable = [it for it, own in lacks.items() if own and all(lack.can_be_mended for lack in own)]
    left = mend({it: it.sentence.candidates for it in mendable})
    mend(dict(zip(left, model.draft([_less_guided(it.sentence, lacks[it]) for it in left]), strict=True)))


def flag_doubted(sentences: Sequence[Sentence]) -> None:
    """Of finished sentences. One that was translated anew, for another fault, had no memory then."""
    for sentence in sentences:
        if sentence.is_doubted and not {"without-memory", "split"} & set(sentence.repairs):
            sentence.flags = (*sentence.flags, "changed-word")


def _less_guided(sentence: Sentence, lacks: Sequence[_Lack]) -> Passage:
    """Without the disputed words, and with weaker votes if something was lost to them."""
    neighbours, avoided = sentence.query.neighbours, [lack.avoided for lack in lacks if lack.avoided]
    if neighbours and len(avoided) < len(lacks):
        neighbours = replace(neighbours, trust=neighbours.trust * _WEAKER_VOTES)
    return sentence.in_context(avoided=(*sentence.query.avoided, *avoided), neighbours=neighbours)


class _Comparison:
    """Of one sentence's drafts. Its methods are work for `Gatherer.each`."""

    plain: Candidate
    plain_candidates: Candidates

    def __init__(self, model: Gatherer, document: DocumentState, sentence: Sentence) -> None:
        self._model, self._memory, self.sentence = model, document.memory, sentence
        self._source, self._match = sentence.source, sentence.matches[0]
        self._source_lang, self._target_lang = document.resources.pair
        self._articles, self._stem = language_of(self._source_lang).articles, stemmer(self._target_lang)
        self._examples: dict[Word, list[str]] = {}
        self.draft = next((it for it in sentence.candidates if not sentence.faults(it)), sentence.best)
        """The one that the checks would accept."""

    def doubts(self, draft: Candidate) -> _Doubts:
        old, is_close, words = self._match.target, self._match.percent >= _CLOSE_PERCENT, {}
        rivals = self._with_old_words(draft) if is_close else []
        for word, run in self._translated_words(draft):
            share, own = self._word_for(word, draft)
            if not run and (share >= _FAINT or self._has(old, own)) and not self._has_lost_old_word(word, draft):
                continue  # the match has this word too, and its translator may have done without it
            is_disputable = is_close and 0 < run <= _MOST_CHANGED and share >= _CLEAR
            may_be_lost = share < _CERTAIN and (len(word.text) > _SHORTEST or is_content(word.text, self._source_lang))
            if (is_disputable or may_be_lost) and not self._is_attested(word, own, share >= _CLEAR):
                if is_disputable:
                    words[word] = own
                if may_be_lost:
                    rivals.append(_Rival(tidy(self._source[: word.start] + self._source[word.end :]), word))
        leads = self._leads(draft, rivals).items()
        return _Doubts(draft, words, {it: lead for it, lead in leads if lead < (_SAFE_LEAD if it.word else 0)})

    def lacks(self, doubts: _Doubts) -> list[_Lack]:
        """A word that the plain draft only copies inflates its lead, and is not preferred unless it is in capitals."""
        draft, plain, found = doubts.draft, self.plain, []
        if self.sentence.faults(plain) or plain.text == draft.text:
            return []
        for word, guided in doubts.words.items():
            share, own = self._word_for(word, plain)
            is_new = not self._has(draft.text, own) and (own.isupper() or not self._has(self._source, own))
            if share >= _CLEAR and is_new and not self._has(plain.text, guided):
                found.append(_Lack(own, guided))
        for rival, lead in self._leads(plain, list(doubts.leads)).items():
            if not rival.word:
                found += [_Lack(old=rival)] * (lead >= _CLEAR_LEAD)
                continue
            is_copied = self._has(plain.text, rival.word.text)
            if lead >= _SAFE_LEAD and doubts.leads[rival] < (0 if is_copied else _LEAST_SHARE * lead):
                share, own = self._word_for(rival.word, plain)
                is_usual = not self._memory.frequency(rival.word.text) or self._is_attested(rival.word, own, False)
                has_meaning = len(rival.word.text) > _LONGEST_FUNCTION_WORD or is_content(own, self._target_lang)
                if has_meaning and not self._has(draft.text, own):
                    found.append(_Lack(own, can_be_mended=share >= _FAINT and is_usual and not is_copied))
        return found

    def is_matter_of_taste(self, lack: _Lack) -> bool:
        """Whether the model offers the draft's word without the memory too. That is worth a repair, but no flag."""
        return any(self._has(own.text, lack.avoided) for own in self.plain_candidates)

    def mended(self, lacks: Sequence[_Lack], candidates: Candidates) -> Candidate | None:
        """Of those that lack nothing, the one most like the draft.

        It must have every word that both drafts have, and no other than theirs: a made-up word can have a good lead.
        It takes only one word from the plain draft for each lack, since the rest of that may well be wrong.
        """
        draft, plain = self._stems(self.draft.text), self._stems(self.plain.text)
        had = self._stemmed(self.draft.text)
        old = [lack.old for lack in lacks if lack.old]
        fitting = [
            own
            for own in candidates
            if own.text != self.draft.text
            and all(self._has(own.text, lack.wanted) for lack in lacks if lack.wanted)
            and draft & plain <= self._stems(own.text) <= draft | plain
            and sum(stem not in had for stem in self._stems(own.text)) <= len(lacks)
            and not self.sentence.faults(own)
        ]
        fitting.sort(key=lambda own: -fuzz.ratio(own.text, self.draft.text))
        fresh = (own for own in fitting if all(it >= _CLEAR_LEAD for it in self._leads(own, old).values()))
        return next((own for own in fresh if not self.lacks(self.doubts(own))), None)

    def _leads(self, translation: Candidate, rivals: Sequence[_Rival]) -> dict[_Rival, float]:
        if not rivals:
            return {}
        sources = [self._source, *(rival.source for rival in rivals)]
        own, *others = self._model.score([(source, translation.text) for source in sources])
        return {rival: loss - own for rival, loss in zip(rivals, others, strict=True)}

    def _with_old_words(self, draft: Candidate) -> list[_Rival]:
        """One for each place where words are gone, unless as many are gone from the match's translation."""
        runs = differences(self._match.source, self._source)
        places = [dict(group) for _, group in groupby(runs, lambda run: run[0] == "same")]
        ours, rivals, count = [place.get("same", place.get("added", "")) for place in places], [], 0
        for index, place in enumerate(places):
            old, new = place.get("removed", ""), place.get("added", "")
            gone = set(words_of(old)) - set(words_of(new)) - set(self._articles)
            if gone and not any(map(str.isdigit, old + new)):  # values and stand-ins have their own checks
                rivals.append(_Rival("".join([*ours[:index], old, *ours[index + 1 :]])))
                count += len(gone)
        return rivals if len(self._stems(self._match.target) - self._stems(draft.text)) < count else []

    def _translated_words(self, draft: Candidate) -> Iterator[tuple[Word, int]]:
        """The source's words, each with the length of the changed run that it is in, or 0. Terms are the glossary's."""
        words = [it for it in find_words(self._source, self._source_lang) if fold(it.text) not in self._articles]
        changed = changed_spans(self._source, self._match.source)
        runs = [[word for word in words if start <= word.start < end] for start, end in changed]
        lengths = {word: len(run) for run in runs for word in run}
        for word in words:
            is_term = any(term.start <= word.start < term.end for term in self.sentence.terms)
            is_copied = fold(word.text) in fold(draft.text)
            matters = word in lengths or is_content(word.text, self._source_lang)
            if matters and word.text.isalpha() and len(word.text) >= _SHORTEST and not (is_term or is_copied):
                yield word, lengths.get(word, 0)

    def _has_lost_old_word(self, word: Word, draft: Candidate) -> bool:
        """Whether the draft lacks what stands for the word in the match's translation."""
        gone = self._stems(self._match.target) - self._stems(draft.text)
        return self._has(self._match.target, word.text) or any(self._is_attested(word, it, False) for it in gone)

    def _is_attested(self, word: Word, translation: str, is_clear: bool) -> bool:
        """Whether the memory translates it so. Unless the two clearly belong together, it must do so often."""
        if word not in self._examples:
            found = self._memory.with_phrase([word.text], _EXAMPLES)
            self._examples[word] = [self._stemmed(target) for _, target in found]
        count = sum(self._stem(translation) in own for own in self._examples[word]) if translation else 0
        return count >= max(1, len(self._examples[word]) * (_SOMETIMES if is_clear else _OFTEN))

    def _word_for(self, word: Word, translation: Candidate) -> tuple[float, str]:
        """The translation's word that attends to it most, after the share of its attention."""
        words = [own for own in find_words(translation.text, self._target_lang) if len(own.text) > _SHORTEST]
        if not words:
            return 0.0, ""
        attention = self._model.align(self._source, translation.text)[:, word.start : word.end].sum(1)
        return max((float(attention[own.start : own.end].mean()), own.text) for own in words)

    def _stems(self, translation: str) -> set[str]:
        words = (word.text for word in find_words(translation, self._target_lang))
        return {self._stem(word) for word in words if is_content(word, self._target_lang)}

    def _has(self, text: str, word: str) -> bool:
        """In any form, also as a part of a compound."""
        return bool(word) and self._stem(word) in self._stemmed(text)

    def _stemmed(self, text: str) -> str:
        return " ".join(self._stem(word.text) for word in find_words(text, self._target_lang))
