"""AdaDPI's knowledge base: the glossary, the translation memory and the discourse cache, behind one retrieval."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.decoding.backend import Candidate, Lesson, Query
from dynfact.documents.text import primary_language
from dynfact.documents.words import find_words, fold, is_content, stemmer
from dynfact.terms.cache import DiscourseCache, Pair
from dynfact.terms.glossary import Glossary, Match, Term, term_key
from dynfact.terms.memory import Memory
from dynfact.terms.names import find_names
from dynfact.terms.occurrences import find_term, missing
from dynfact.translation.terminology.clerk import Clerk, Span

_PRONOUNS = {
    "en": "he she it they him her them his its their",
    "de": "er sie es ihn ihm ihr ihnen sein seine ihre",
    "fr": "il elle ils elles lui leur",
    "zh": "他 她 它 他们 她们 它们",
    "ja": "彼 彼女",
}
_SUMMARY_EVERY = 20
_MOST_LESSONS = 2


class Knowledge:
    def __init__(
        self, glossary: Glossary, memory: Memory | None, cache: DiscourseCache, clerk: Clerk, settings: TermLearning
    ) -> None:
        self.glossary, self.memory, self.cache, self.clerk, self.settings = glossary, memory, cache, clerk, settings
        self.source_lang, self.target_lang = cache.pair
        self._random = Random(settings.seed)
        self._names: dict[str, list[Span]] = {}
        self._frequency: Counter[str] = Counter()
        self._unsummarised: list[Pair] = []
        self._votes: dict[str, Counter[str]] = {}

    def preview(self, sentences: Sequence[str]) -> None:
        """See which words are names, and which occur more than once."""
        words = [find_words(sentence, self.source_lang) for sentence in sentences]
        names = find_names([[word.text for word in own] for own in words], self.source_lang)
        for sentence, own, runs in zip(sentences, words, names, strict=True):
            self._names[sentence] = [(own[run[0]].start, own[run[-1]].end) for run in runs]
            self._frequency.update(stemmer(self.source_lang)(word.text) for word in own)

    def matches(self, source: str) -> list[Match]:
        """The glossary outranks the cache wherever they overlap."""
        binding = self.glossary.find(source)
        return binding + [it for it in self.cache.terms.find(source) if _is_free(it.start, it.end, binding)]

    def note(self, source: str, target: str, corrected: bool = False) -> None:
        """Settle the names and repeated words that have no translation yet. A correction settles any word anew."""
        taken = self.matches(source)
        if corrected:
            changed = missing([it for it in taken if not it.term.binding], target, self.target_lang)
            taken = [match for match in taken if match not in changed]
            for match in self.matches(source):
                self._votes.pop(match.term.source, None)
        else:
            self._vote(source, target, [it for it in taken if not it.term.binding and it.term.source in self._votes])
        names = [span for span in self._names.get(source, []) if _is_free(*span, taken)]
        words = [
            (word.start, word.end)
            for word in find_words(source, self.source_lang)
            if is_content(word.text, self.source_lang)
            and (corrected or self._frequency[stemmer(self.source_lang)(word.text)] > 1)
            and _is_free(word.start, word.end, taken)
            and not any(start <= word.start < end for start, end in names)
        ]
        ordinary = self.clerk.pairs(source, target, words)
        for pair in self.clerk.names(source, target, names) + ordinary:
            if term_key(pair[0]) not in self.glossary.terms:
                self.cache.settle(*pair, overrule=corrected)
        for word, translation in () if corrected else ordinary:
            self._votes.setdefault(word, Counter([translation]))

    def _vote(self, source: str, target: str, matches: Sequence[Match]) -> None:
        """An ordinary word's first translation may be an odd one, so the drafts' most frequent takes its place."""

        def ballot(word: str, text: str) -> str | None:
            known = (it for it, _ in self._votes[word].most_common())
            return next((it for it in known if find_term(Term(word, (it,)), text, self.target_lang)), None)

        unseen = {source[it.start : it.end]: it for it in matches if not ballot(it.term.source, target)}
        found = dict(self.clerk.pairs(source, target, [(it.start, it.end) for it in unseen.values()]))
        for term, start, end in matches:
            word = term.source
            if choice := ballot(word, target) or found.get(source[start:end]):
                self._votes[word][choice] += 1
                self.cache.settle(word, self._votes[word].most_common(1)[0][0], overrule=True)

    def remember(self, source: str, target: str) -> None:
        matches = sorted(self.matches(source), key=lambda it: it.start)
        self.cache.add_sentence(
            source, target, [it.term for it in matches if not missing([it], target, self.target_lang)]
        )
        self._unsummarised.append((source, target))

    def summarise(self, at_end: bool = False) -> None:
        if len(self._unsummarised) >= (1 if at_end else _SUMMARY_EVERY):
            self.cache.summaries = self.clerk.summarise(self._unsummarised, self.cache.summaries)
            self._unsummarised = []

    def from_memory(self, source: str) -> list[Lesson]:
        """A close match that contradicts the glossary is not learnt from."""
        close = self.memory.close(source) if self.memory else []
        return [(Query(s), t) for s, t in close if not missing(self.glossary.find(s), t, self.target_lang)]

    def retrieve(self, source: str) -> list[Lesson]:
        """For an uncertain sentence: its terms, what its pronouns may stand for, and earlier sentences like it."""
        matches, examples = self.matches(source), self.cache.examples
        pronouns = _PRONOUNS.get(primary_language(self.source_lang), "").split()
        if any(fold(word.text) in pronouns for word in find_words(source, self.source_lang)):
            matches += self.matches(self.cache.antecedent)
        known = [match.term for match in matches if match.term.binding or match.term.source in examples]
        lessons = [self.lesson(term, examples.get(term.source)) for term in known]
        if len(lessons) < _MOST_LESSONS:
            lessons += [(Query(earlier), target) for earlier, target in self.clerk.relevant(source, self.cache)]
        return list(dict.fromkeys(lessons))[:_MOST_LESSONS]

    def lesson(self, term: Term, example: Pair | None) -> Lesson:
        """A sentence that has the term, or else the bare pair."""
        bare = term.source, term.targets[0]
        source, target = example if example and self.settings.lessons == "sentence" else bare
        if not (spans := find_term(term, target, self.target_lang)):  # an example from before the glossary changed
            source, target, spans = *bare, [(0, len(bare[1]))]
        if self._random.random() < self.settings.noise:
            wrong = self._random.choice([*self.glossary.terms.values(), *self.cache.terms.terms.values()])
            target = target[: spans[0][0]] + wrong.targets[0] + target[spans[0][1] :]
        return Query(source), target


def recalled(memory: Memory | None, source: str) -> list[Candidate]:
    """The memory's translation of a sentence, if it has one."""
    found = memory.translation(source) if memory else None
    return [Candidate(found, repairs=("memory",))] if found else []


def _is_free(start: int, end: int, matches: Sequence[Match]) -> bool:
    return not any(match.start < end and start < match.end for match in matches)
