"""AdaDPI's knowledge base: the glossary and the discourse cache, and the lessons that they give."""

from collections import Counter
from collections.abc import Sequence
from random import Random

import regex

from dynfact.adaptation.adadpi.settings import TermLearning
from dynfact.backends.chat.backend import ChatBackend
from dynfact.backends.protocol import Backend
from dynfact.languages import language_of
from dynfact.languages.codes import LanguagePair
from dynfact.terms.cache import DiscourseCache, Pair
from dynfact.terms.extraction import find_names
from dynfact.terms.glossary import Glossary, Term, TermMatch, term_key
from dynfact.terms.occurrences import find_term, missing
from dynfact.text.projection import Projection
from dynfact.text.spans import Span
from dynfact.text.words import find_words, fold, is_content, stemmer

# Finding what goes into the discourse cache: what a word became, and which earlier sentences matter.

RELEVANT_SENTENCES = 2


class CacheBuilder:
    """It works by alignment and by shared words, so it serves any back end."""

    def __init__(self, backend: Backend, pair: LanguagePair) -> None:
        self.backend = backend
        self.source_lang, self.target_lang = pair

    def word_pairs(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        """Those of the source's spans that have a clear counterpart in the translation."""
        if not target.strip():
            return []
        projection, found = Projection(source, target, self.backend.align), []
        for start, end in spans:
            phrase, translation = source[start:end], target[slice(*projection.span(start, end))]
            words = find_words(translation, self.target_lang)
            content = [word for word in words if is_content(word.text, self.target_lang)]
            longest = len(find_words(phrase, self.source_lang))
            if not source.isascii():  # a word of another script often takes two
                longest += 1
            if 0 < len(content) <= longest:
                found.append((phrase, translation[content[0].start : content[-1].end]))
        return found

    def name_pairs(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        return self.word_pairs(source, target, spans)

    def relevant_sentences(self, source: str, cache: DiscourseCache) -> list[Pair]:
        content = [
            word.text for word in find_words(source, self.source_lang) if is_content(word.text, self.source_lang)
        ]
        return cache.sentences.search(" ".join(content), RELEVANT_SENTENCES)

    def summarise(self, sentences: Sequence[Pair], earlier: Pair) -> Pair:
        """A translation model can neither write a summary nor read one."""
        return earlier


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

    def find_terms(self, source: str) -> list[TermMatch]:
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

    def _settle_new_words(self, source: str, target: str, known: list[TermMatch], is_correction: bool) -> list[Pair]:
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

    def _vote(self, source: str, target: str, matches: Sequence[TermMatch]) -> None:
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


def _is_free(start: int, end: int, matches: Sequence[TermMatch]) -> bool:
    return not any(match.start < end and start < match.end for match in matches)


# A chat model keeps the discourse cache, with the prompts of appendix A.8. Its replies are checked, never trusted.

_SENTENCES_OFFERED = 20
_NAME_PAIR = regex.compile(r"""["“]?([^=\n"“”]{1,60}?)["”]?\s*=\s*["“„]?([^=\n"“”„,]{1,60})""")


def cache_builder_for(backend: Backend, pair: LanguagePair) -> CacheBuilder:
    return PromptedCacheBuilder(backend, pair) if isinstance(backend, ChatBackend) else CacheBuilder(backend, pair)


class PromptedCacheBuilder(CacheBuilder):
    def __init__(self, backend: ChatBackend, pair: LanguagePair) -> None:
        super().__init__(backend, pair)
        self.chat_backend = backend

    def name_pairs(self, source: str, target: str, spans: Sequence[Span]) -> list[Pair]:
        """A pair counts only if both its halves stand in the sentences."""
        if not spans and language_of(self.source_lang).can_find_names:
            return []
        offered = _NAME_PAIR.findall(self.chat_backend.ask("names", 48, source=source, target=target))
        pairs = [(name.strip(" -*,"), translation.strip(" .")) for name, translation in offered]
        return [
            (name, translation)
            for name, translation in pairs
            if len(name) > 1 and translation and name in source and translation in target
        ]

    def relevant_sentences(self, source: str, cache: DiscourseCache) -> list[Pair]:
        by_words, recent = super().relevant_sentences(source, cache), cache.sentences.pairs[-_SENTENCES_OFFERED:]
        if len(recent) <= RELEVANT_SENTENCES:
            return by_words
        listed = "\n".join(f"{number}. {sentence}" for number, (sentence, _) in enumerate(recent, 1))
        reply = self.chat_backend.ask("relevant", 8, sentences=listed, source=source, count=str(RELEVANT_SENTENCES))
        numbers = dict.fromkeys(map(int, regex.findall(r"\b[0-9]{1,2}\b", reply)))
        return [recent[number - 1] for number in numbers if 0 < number <= len(recent)][:RELEVANT_SENTENCES] or by_words

    def summarise(self, sentences: Sequence[Pair], earlier: Pair) -> Pair:
        sources, targets = zip(*sentences, strict=True)
        return self._summary("summarise_source", sources, earlier[0]), self._summary(
            "summarise_target", targets, earlier[1]
        )

    def _summary(self, prompt: str, sentences: Sequence[str], earlier: str) -> str:
        summary = self.chat_backend.ask(prompt, 120, text=" ".join(sentences))
        if earlier and summary:
            summary = self.chat_backend.ask("merge_summaries", 150, earlier=earlier, later=summary)
        return " ".join(summary.split()) or earlier
