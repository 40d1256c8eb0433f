"""Proposing translations for extracted terms."""

from collections import Counter
from collections.abc import Sequence

from dynfact.adaptation.adadpi.cache_builder import CacheBuilder
from dynfact.backends.protocol import Backend, Query
from dynfact.languages.codes import LanguagePair
from dynfact.terms.extraction import TermCandidate


def propose(terms: Sequence[TermCandidate], backend: Backend, pair: LanguagePair) -> list[str]:
    """What the model most often makes of each, on its own and in its example sentences. Of equals, the shortest."""
    uses = [[(term.text, 0, len(term.text)), *term.examples] for term in terms]
    sources = sorted({source for examples in uses for source, _, _ in examples})
    drafts = backend.draft([[Query(source.replace("\ufffc", " "))] for source in sources])
    best = {source: candidates[0] for source, candidates in zip(sources, drafts, strict=True)}
    builder, proposals = CacheBuilder(backend, pair), []
    for examples in uses:
        votes = Counter(
            translation
            for source, start, end in examples
            if not best[source].flags
            for _, translation in builder.word_pairs(source, best[source].text, [(start, end)])
        )
        proposals.append(min(votes, key=lambda translation: (-votes[translation], len(translation)), default=""))
    return proposals
