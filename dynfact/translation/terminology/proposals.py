"""Proposing translations for extracted terms."""

from collections import Counter
from collections.abc import Sequence

from dynfact.decoding.backend import Query, Student
from dynfact.terms.extraction import TermCandidate
from dynfact.translation.terminology.clerk import Clerk


def propose(candidates: Sequence[TermCandidate], student: Student, clerk: Clerk) -> list[str]:
    """What the model most often makes of each, on its own and in its example sentences. Of equals, the shortest."""
    places = [[(it.text, 0, len(it.text)), *it.examples] for it in candidates]
    sources = sorted({source for own in places for source, _, _ in own})
    answers = dict(zip(sources, student.answer([Query(it.replace("\ufffc", " ")) for it in sources]), strict=True))
    proposals = []
    for own in places:
        sound = [(source, answers[source][0].text, [(a, b)]) for source, a, b in own if not answers[source][0].flags]
        votes = Counter(target for example in sound for _, target in clerk.pairs(*example))
        proposals.append(min(votes, key=lambda it: (-votes[it], len(it)), default=""))
    return proposals
