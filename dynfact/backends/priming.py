"""Leading a translation model to a form of address.

It is given a short sentence in that form before the one to translate, and goes on as that began, verbs and all.
"""

from dataclasses import dataclass, replace

from dynfact.backends.protocol import Query, Settled
from dynfact.decoding.beam import Hypothesis
from dynfact.decoding.sources import Source
from dynfact.languages.address import words_of_other_form
from dynfact.models.batch import Tokens
from dynfact.models.vocabulary import Vocabulary


@dataclass(frozen=True)
class Primer:
    """An empty one changes nothing."""

    source: Tokens = ()
    translation: Tokens = ()
    avoided: tuple[Tokens, ...] = ()

    @classmethod
    def of(cls, sentence: Query | Settled, vocabulary: Vocabulary) -> "Primer":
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

    def take_from(self, hypothesis: Hypothesis) -> Hypothesis:
        if not self.source or hypothesis.attention is None:
            return hypothesis
        return replace(hypothesis, attention=hypothesis.attention[:, len(self.source) :])
