"""AdaDPI's knowledge base: the glossary and the discourse cache, and the lessons that they give."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from dynfact.adaptation.adadpi.cache_builder import CacheBuilder
from dynfact.adaptation.adadpi.learning_settings import TermLearning
from dynfact.documents.spans import Span
from dynfact.documents.words import find_words, fold, is_content, stemmer
from dynfact.languages import language_of
from dynfact.terms.cache import DiscourseCache, Pair
from dynfact.terms.glossary import Glossary, Match, Term, term_key
from dynfact.terms.names import find_names
from dynfact.terms.occurrences import find_term, missing

_SUMMARY_EVERY = 20
_MOST_LESSONS = 2


class Knowledge:
    def __init__(
        self, glossary: Glossary, cache: DiscourseCache, builder: CacheBuilder, settings: TermLearning
    ) -> None:
        self.glossary, self.cache, self.builder, self.settings = glossary, cache, builder, settings
        self.source_lang, self.target_lang = cache.pair
        self._stem = stemmer(self.source_lang)
        self._random = Random(settings.seed)
        self._names: dict[str, list[Span]] = {}
        self._frequency: Counter[str] = Counter()
        self._unsummarised: list[Pair] = []
        self._votes: dict[str, Counter[str]] = {}

    def preview(self, sentences: Sequence[str]) -> None:
        """See which words are names, and which occur more than once."""
        document = [find_words(sentence, self.source_lang) for sentence in sentences]
        names = find_names([[word.text for word in words] for words in document], self.source_lang)
        for sentence, words, runs in zip(sentences, document, names, strict=True):
            self._names[sentence] = [(words[run[0]].start, words[run[-1]].end) for run in runs]
            self._frequency.update(self._stem(word.text) for word in words)

    def find_terms(self, source: str) -> list[Match]:
        """The glossary outranks the cache wherever they overlap."""
        binding = self.glossary.find(source)
        return binding + [match for match in self.cache.terms.find(source) if _is_free(match.start, match.end, binding)]

    def note_draft(self, source: str, target: str) -> None:
        """Settle the names and the repeated words that have no translation yet."""
        known = self.find_terms(source)
        voted_on = [match for match in known if not match.term.binding and match.term.source in self._votes]
        self._vote(source, target, voted_on)
        for word, translation in self._settle_new_words(source, target, known, is_correction=False):
            self._votes.setdefault(word, Counter([translation]))

    def note_correction(self, source: str, target: str) -> None:
        """A person's translation settles any word anew, and for good."""
        known = self.find_terms(source)
        changed = missing([match for match in known if not match.term.binding], target, self.target_lang)
        for match in known:
            self._votes.pop(match.term.source, None)
        self._settle_new_words(source, target, [match for match in known if match not in changed], is_correction=True)

    def _settle_new_words(self, source: str, target: str, known: list[Match], is_correction: bool) -> list[Pair]:
        """Returns those that are not names."""
        names = [span for span in self._names.get(source, []) if _is_free(*span, known)]
        words = [
            (word.start, word.end)
            for word in find_words(source, self.source_lang)
            if is_content(word.text, self.source_lang)
            and (is_correction or self._frequency[self._stem(word.text)] > 1)
            and _is_free(word.start, word.end, known)
            and not any(start <= word.start < end for start, end in names)
        ]
        ordinary = self.builder.word_pairs(source, target, words)
        for word, translation in self.builder.name_pairs(source, target, names) + ordinary:
            if term_key(word) not in self.glossary.terms:
                self.cache.settle(word, translation, overrule=is_correction)
        return ordinary

    def _vote(self, source: str, target: str, matches: Sequence[Match]) -> None:
        """An ordinary word's first translation may be an odd one, so the drafts' most frequent takes its place."""

        def earlier_choice(word: str) -> str | None:
            choices = (Term(word, (choice,), binding=False) for choice, _ in self._votes[word].most_common())
            return next((it.targets[0] for it in choices if find_term(it, target, self.target_lang)), None)

        unseen = {source[start:end]: (start, end) for term, start, end in matches if not earlier_choice(term.source)}
        new_choices = dict(self.builder.word_pairs(source, target, list(unseen.values())))
        for term, start, end in matches:
            if choice := earlier_choice(term.source) or new_choices.get(source[start:end]):
                self._votes[term.source][choice] += 1
                self.cache.settle(term.source, self._votes[term.source].most_common(1)[0][0], overrule=True)

    def remember(self, source: str, target: str) -> None:
        matches = sorted(self.find_terms(source), key=lambda match: match.start)
        present = [match.term for match in matches if not missing([match], target, self.target_lang)]
        self.cache.add_sentence(source, target, present)
        self._unsummarised.append((source, target))

    def summarise(self, at_end: bool = False) -> None:
        if len(self._unsummarised) >= (1 if at_end else _SUMMARY_EVERY):
            self.cache.summaries = self.builder.summarise(self._unsummarised, self.cache.summaries)
            self._unsummarised = []

    def retrieve(self, source: str) -> list[Pair]:
        """Lessons for an uncertain sentence: its terms, what its pronouns may stand for, and earlier sentences."""
        matches, examples = self.find_terms(source), self.cache.examples
        pronouns = language_of(self.source_lang).referring_pronouns
        if any(fold(word.text) in pronouns for word in find_words(source, self.source_lang)):
            matches += self.find_terms(self.cache.antecedent)
        known = [match.term for match in matches if match.term.binding or match.term.source in examples]
        lessons = [self.lesson(term, examples.get(term.source)) for term in known]
        if len(lessons) < _MOST_LESSONS:
            lessons += self.builder.relevant_sentences(source, self.cache)
        return list(dict.fromkeys(lessons))[:_MOST_LESSONS]

    def lesson(self, term: Term, example: Pair | None) -> Pair:
        """A sentence that has the term, or else the bare pair."""
        bare = term.source, term.targets[0]
        source, target = example if example and self.settings.lessons == "sentence" else bare
        spans = find_term(term, target, self.target_lang)
        if not spans:  # an example from before the glossary changed
            source, target, spans = *bare, [(0, len(bare[1]))]
        if self._random.random() < self.settings.noise:
            wrong = self._random.choice([*self.glossary.terms.values(), *self.cache.terms.terms.values()])
            target = target[: spans[0][0]] + wrong.targets[0] + target[spans[0][1] :]
        return source, target


def _is_free(start: int, end: int, matches: Sequence[Match]) -> bool:
    return not any(match.start < end and start < match.end for match in matches)
