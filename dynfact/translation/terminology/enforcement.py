"""Holding a translation to its terms. Each repair is tried only where the gentler ones before it failed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import regex
import torch

from dynfact.decoding.backend import Candidate, Query, Student
from dynfact.documents.words import UNSPACED, find_words
from dynfact.terms.glossary import Match
from dynfact.terms.occurrences import missing
from dynfact.translation.placing import Projection

_MOST_ROUNDS = 6
_SCORED_AT_ONCE = 16
_FREE_CHOICE = 4.0  # nats that a translation may lose to agree with the document's earlier choices


@dataclass
class Case:
    """A sentence, its terms, and its translations so far, best first."""

    query: Query
    matches: list[Match]
    candidates: list[Candidate]

    @property
    def best(self) -> Candidate:
        return self.candidates[0]


Attempt = tuple[Query, Callable[[str], str]]
"""What to ask the model, and what to make of its answer."""


class Enforcer:
    def __init__(self, student: Student, target_lang: str) -> None:
        self.student, self.language = student, target_lang

    def lost(self, case: Case, text: str, binding: bool = True) -> list[Match]:
        return missing([match for match in case.matches if match.term.binding == binding], text, self.language)

    def enforce(self, cases: Sequence[Case]) -> None:
        cases = [case for case in cases if "memory" not in case.best.repairs]  # a person's words stay

        def failing() -> list[Case]:
            return [case for case in cases if self.lost(case, case.best.text)]

        self._choose([(case, [_after("reranked", it) for it in case.candidates[1:]]) for case in failing()])
        self._try(failing(), "term-substituted", self._substituted)
        going = failing()
        for _ in range(_MOST_ROUNDS):
            going = [
                it for it in self._try(going, "term-constrained", self._constrained) if self.lost(it, it.best.text)
            ]
        self._try(failing(), "term-inserted", self._with_stand_ins)
        going = list(cases)
        for _ in range(_MOST_ROUNDS):
            going = self._harmonise([case for case in going if self.lost(case, case.best.text, binding=False)])

    def flagged(self, case: Case) -> list[Candidate]:
        return [replace(it, flags=(*it.flags, "term")) if self.lost(case, it.text) else it for it in case.candidates]

    def _try(self, cases: list[Case], repair: str, attempts: Callable[[Case], list[Attempt]]) -> list[Case]:
        """Returns the cases that got better."""
        planned = [attempts(case) for case in cases]
        answers = iter(self.student.answer([query for own in planned for query, _ in own]))
        found = [
            [_after(repair, replace(it, text=finish(it.text)), case.best) for _, finish in own for it in next(answers)]
            for case, own in zip(cases, planned, strict=True)
        ]
        return self._choose(list(zip(cases, found, strict=True)))

    def _choose(self, offers: list[tuple[Case, list[Candidate]]]) -> list[Case]:
        """Of the sound translations that lack the fewest terms, the likeliest for the real source."""
        shortlists = []
        for case, offered in offers:
            length = len(case.best.text)
            sound = [it for it in offered if {*it.flags} <= {*case.best.flags} and len(it.text) >= 0.7 * length - 10]
            rated = {it.text: (len(self.lost(case, it.text)), it) for it in reversed(sound)}
            fewest = min((lost for lost, _ in rated.values()), default=len(case.matches))
            if fewest < len(self.lost(case, case.best.text)):
                shortlists.append((case, [it for lost, it in rated.values() if lost == fewest]))
        for (case, shortlist), losses in zip(shortlists, self._losses(shortlists), strict=True):
            ranked = sorted(zip(losses, shortlist, strict=True), key=lambda it: it[0] / len(it[1].text))
            case.candidates = [*(it for _, it in ranked), *case.candidates]
        return [case for case, _ in shortlists]

    @torch.no_grad()
    def _losses(self, shortlists: list[tuple[Case, list[Candidate]]]) -> list[list[float]]:
        lessons = [(case.query, it.text) for case, shortlist in shortlists if len(shortlist) > 1 for it in shortlist]
        batches = (lessons[first : first + _SCORED_AT_ONCE] for first in range(0, len(lessons), _SCORED_AT_ONCE))
        losses = (loss for batch in batches for loss in self.student.losses(batch).tolist())
        return [[next(losses) if len(shortlist) > 1 else 0.0 for _ in shortlist] for _, shortlist in shortlists]

    def _substituted(self, case: Case) -> list[Attempt]:
        """A model tends to copy a word of the target language that it finds in the source."""
        sources = dict.fromkeys(_with_targets(case.query.source, matches) for matches in self._choices(case))
        return [(replace(case.query, source=source), str) for source in sources if source != case.query.source]

    def _choices(self, case: Case) -> list[list[Match]]:
        """The terms that are missing, and then all of them."""
        lost = {match.term for match in self.lost(case, case.best.text)}
        return [[it for it in case.matches if it.term in lost], [it for it in case.matches if it.term.binding]]

    def _constrained(self, case: Case) -> list[Attempt]:
        """Keep the draft up to where the first missing term belongs, force the term, and search on from there.

        Nothing is forced after the term, so it can take an ending.
        """
        source, text, matches = case.query.source, case.best.text, self._choices(case)[0]
        projection = Projection(source, text, self.student.align)
        places = [(projection.span(match.start, match.end), match) for match in matches] if text.strip() else []
        open_places = [it for it in places if missing([it[1]], text[slice(*it[0])], self.language)]
        if not open_places:
            return []
        (start, _), match = min(open_places, key=lambda it: it[0])
        target = _cased(match.term.targets[0], text, start)
        head = text[:start] + " " * (text[start - 1 : start].isalnum() and not UNSPACED.search(target))
        sources = dict.fromkeys([source, _with_targets(source, matches)])
        return [(replace(case.query, source=it, prefix=head + target), str) for it in sources]

    def _with_stand_ins(self, case: Case) -> list[Attempt]:
        """The model places a name that it copies, and the term takes its place, uninflected."""
        source, attempts = case.query.source, []
        for matches, style in ((matches, style) for matches in self._choices(case) for style in ("X{}", "[{}]")):
            free = (name for number in count(1) if (name := style.format(number)) not in source)
            names = dict(zip(matches, free, strict=False))
            targets = {name: match.term.targets[0] for match, name in names.items()}
            pattern = regex.compile("|".join(regex.escape(name) + r"(?!\d)" for name in targets))

            def finish(text: str, pattern: regex.Pattern = pattern, targets: dict[str, str] = targets) -> str:
                is_whole = sorted(pattern.findall(text)) == sorted(targets)
                return pattern.sub(lambda it: _cased(targets[it[0]], text, it.start()), text) if is_whole else ""

            attempts.append((replace(case.query, source=_replaced(source, names), hints=()), finish))
        return list({query: (query, finish) for query, finish in attempts}.values())

    def _harmonise(self, cases: list[Case]) -> list[Case]:
        """Use the document's earlier word for one thing, if the model finds it nearly as good. Returns who changed."""
        shortlists, changed = [], []
        for case in cases:
            text, lost = case.best.text, self.lost(case, case.best.text, binding=False)
            projection = Projection(case.query.source, text, self.student.align)
            edits = [(projection.span(it.start, it.end), it.term.targets[0]) for it in lost] if text.strip() else []
            # Fewer words in the place of more would drop some, and a shorter text always seems likelier.
            edits = [(span, word) for span, word in edits if self._length(text[slice(*span)]) <= self._length(word)]
            edited = [replace(case.best, text=text[:a] + _cased(word, text, a) + text[b:]) for (a, b), word in edits]
            better = [
                _after("harmonised", it, case.best)
                for it in [*edited, *case.candidates[1:]]
                if not it.flags
                and len(self.lost(case, it.text, binding=False)) < len(lost)
                and len(self.lost(case, it.text)) <= len(self.lost(case, text))
            ]
            shortlists.append((case, [case.best, *better]))
        for (case, shortlist), losses in zip(shortlists, self._losses(shortlists), strict=True):
            costs = [
                it + _FREE_CHOICE * len(self.lost(case, c.text, False)) for it, c in zip(losses, shortlist, strict=True)
            ]
            if place := costs.index(min(costs)):
                case.candidates = [shortlist[place], *case.candidates]
                changed.append(case)
        return changed

    def _length(self, text: str) -> int:
        return len(find_words(text, self.language))


def _after(repair: str, candidate: Candidate, earlier: Candidate | None = None) -> Candidate:
    kept = [it for it in earlier.repairs if it.startswith("term-")] if earlier else []
    return replace(candidate, repairs=tuple(dict.fromkeys([*kept, *candidate.repairs, repair])))


def _cased(word: str, text: str, place: int) -> str:
    """With a capital at the start of a sentence, unless it has one of its own elsewhere, as iPhone does."""
    begins = not regex.search(r"\w", text[:place]) and not text[place : place + 1].islower()
    return word[0].upper() + word[1:] if begins and word.split()[0].islower() else word


def _with_targets(source: str, matches: Sequence[Match]) -> str:
    return _replaced(source, {match: _cased(match.term.targets[0], source, match.start) for match in matches})


def _replaced(source: str, words: dict[Match, str]) -> str:
    for match in sorted(words, key=lambda it: -it.start):
        source = source[: match.start] + words[match] + source[match.end :]
    return source


def hints_for(matches: Sequence[Match]) -> tuple[tuple[str, str], ...]:
    return tuple(dict.fromkeys((match.term.source, match.term.targets[0]) for match in matches))
