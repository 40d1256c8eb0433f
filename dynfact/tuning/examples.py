"""What the methods train on, made from parallel documents and a glossary."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from dynfact.adaptation.adadpi.meta import Episode
from dynfact.backends.protocol import Lesson, Query, Settled
from dynfact.errors import DynfactError
from dynfact.formats.parallel import ParallelDocument
from dynfact.languages import language_of
from dynfact.terms.glossary import Glossary, Term
from dynfact.terms.occurrences import find_term
from dynfact.text.spans import Span
from dynfact.text.words import find_words
from dynfact.tuning.settings import Tuning

_READ_BEFORE = 6


@dataclass(frozen=True)
class Example:
    context: tuple[Settled, ...]
    source: str
    reference: str
    terms: dict[Term, Span]
    """The glossary's terms that both sides have, and where the reference has each."""

    @property
    def lesson(self) -> Lesson:
        return Lesson(Query(self.source), self.reference)

    def with_word(self, span: Span, word: str) -> str:
        return self.reference[: span[0]] + word + self.reference[span[1] :]


def make_examples(documents: Sequence[ParallelDocument], glossary: Glossary, tuning: Tuning) -> list[Example]:
    """Make examples from the documents' sentences, and shuffle them."""
    examples = []
    for sources, targets in documents:
        pairs = list(zip(sources, targets, strict=True))
        fits = [all(0 < len(it.split()) <= tuning.max_words >= len(it) / 10 for it in pair) for pair in pairs]
        for index, (source, target) in ((index, pair) for index, pair in enumerate(pairs) if fits[index]):
            context = tuple(
                Settled(*pairs[back]) for back in range(max(0, index - tuning.context), index) if fits[back]
            )
            places = {it.term: find_term(it.term, target, glossary.target_lang) for it in glossary.find(source)}
            examples.append(Example(context, source, target, {it: own[0] for it, own in places.items() if own}))
    Random(tuning.seed).shuffle(examples)
    return examples


def perturbed(example: Example, glossary: Glossary, random: Random) -> str | None:
    """The reference with a discourse error (A.7.3): two terms or names swapped, another term, or a wrong pronoun."""
    text, spans = example.reference, sorted(example.terms.values())
    options = [example.with_word(span, random.choice([*glossary.terms.values()]).targets[0]) for span in spans[:1]]
    if len(spans) > 1 and spans[0][1] <= spans[-1][0]:
        (a, b), (c, d) = spans[0], spans[-1]
        options.append(text[:a] + text[c:d] + text[b:c] + text[a:b] + text[d:])
    pronouns = language_of(glossary.target_lang).gendered_pronouns
    for word in [it for it in find_words(text, glossary.target_lang) if it.text.lower() in pronouns][:1]:
        other = random.choice([it for it in pronouns if it != word.text.lower()])
        options.append(example.with_word(word[1:], other.title() if word.text.istitle() else other))
    return random.choice([it for it in options if it != text] or [None])


def episodes(examples: Sequence[Example], glossary: Glossary, random: Random) -> Iterator[Episode]:
    """One sentence teaches a term, a second tests it, and a third must not suffer.

    The term gets another term's translation, which the model cannot know, so only the lesson can help.
    """
    uses: dict[Term, list[Example]] = defaultdict(list)
    for example in examples:
        for term in example.terms:
            uses[term].append(example)
    terms = [term for term, own in uses.items() if len(own) > 1]
    if not terms:
        raise DynfactError("no term occurs in two sentences on both sides: give more data, or a --glossary")
    words = [term.targets[0] for term in glossary.terms.values()]

    def lesson(example: Example, term: Term, word: str) -> Lesson:
        return Lesson(Query(example.source), example.with_word(example.terms[term], word))

    while True:
        term = random.choice(terms)
        alike = (it for it in random.choices(words, k=20) if it[0].isupper() == term.targets[0][0].isupper())
        word, (first, second) = next(alike, term.targets[0]), random.sample(uses[term], 2)
        bystanders = [it for it in random.choices(examples, k=10) if term not in it.terms][:1]
        tests = [lesson(second, term, word), *(other.lesson for other in bystanders)]
        document = [other.lesson for other in random.choices(examples, k=_READ_BEFORE)]
        yield Episode([lesson(first, term, word), Lesson(Query(term.source), word)], tests, document)
