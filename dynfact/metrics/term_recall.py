"""The share of a glossary's terms in the source whose translations are there."""

from dynfact.metrics.registry import Outputs, Tally, register, share
from dynfact.terms.occurrences import Strictness, recall_counts


@register(5, {"term_recall": "Term recall", "term_recall_exact": "… in exact form"}, needs=["source", "glossary"])
def measure_term_recall(outputs: Outputs) -> list[dict[str, Tally]]:
    corpus, glossary = outputs.corpus, outputs.glossary
    assert glossary is not None and corpus.source is not None
    terms = [[match.term for match in glossary.find(source, as_scored=True)] for source in corpus.source]
    signature = f"occurrences:{sum(map(len, terms))}|case:folded"

    def counts(segments: list[str], strictness: Strictness) -> list[tuple[int, int]]:
        pairs = zip(terms, segments, strict=True)
        return [recall_counts(wanted, segment, corpus.target_lang, strictness) for wanted, segment in pairs]

    return [
        {
            "term_recall": share(counts(segments, "stem"), f"{signature}|match:stems+lemmas"),
            "term_recall_exact": share(counts(segments, "exact"), signature),
        }
        for segments in outputs.with_reference
    ]
