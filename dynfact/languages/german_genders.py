"""The gender of a German noun: from its forms where they tell, and else from a translation model."""

from dynfact.languages.german_compounds import head_of
from dynfact.languages.german_nouns import Noun
from dynfact.languages.term_grammar import Scorer, capitalised

_FRAMES = {
    "A new one.": {"m": "Ein neuer {}.", "f": "Eine neue {}.", "n": "Ein neues {}."},
    "For this {}.": {"m": "Für diesen {}.", "f": "Für diese {}.", "n": "Für dieses {}."},
}
_UNLIKELY_FEMININE = 2.0  # nats; a model takes a word that it does not know for a feminine


class Genders:
    def __init__(self, score: Scorer) -> None:
        self._score = score
        self._asked: dict[Noun, str] = {}

    def of(self, noun: Noun) -> str:
        if len(noun.genders) == 1:
            return noun.genders
        if noun not in self._asked:
            self._asked[noun] = self._ask(capitalised(noun.singular[head_of(noun.singular) :]), noun.genders)
        return self._asked[noun]

    def _ask(self, head: str, genders: str) -> str:
        pairs = [(source.format(head), frames[it].format(head)) for it in genders for source, frames in _FRAMES.items()]
        losses, size = self._score(pairs), len(_FRAMES)
        totals = {gender: sum(losses[index * size : (index + 1) * size]) for index, gender in enumerate(genders)}
        if "f" in totals and not head.endswith(("a", "e")):
            totals["f"] += _UNLIKELY_FEMININE
        return min(totals, key=totals.__getitem__)
