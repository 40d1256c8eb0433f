"""Scoring systems by the chosen metrics, and comparing each with the first."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.metrics.alignments import Aligned, read_pharaoh
from dynfact.metrics.choices import ALIGNED, Scoring
from dynfact.metrics.comet import comet, find_comet
from dynfact.metrics.consistency import ltcr, ltcr_1
from dynfact.metrics.meteor import meteor
from dynfact.metrics.metric import Corpus, Tally, share
from dynfact.metrics.overlap import Overlap
from dynfact.metrics.pronouns import apt
from dynfact.metrics.significance import SEED, Comparison, compare, resampled_unit
from dynfact.terms.glossary import Glossary
from dynfact.terms.occurrences import recall_counts

# A check, the score that it guards, how far from the reference's is suspect, and what that suggests.
_SUSPECT = [
    ("ltcr_copied", "LTCR", 20, "copies the source"),
    ("ltcr_variety", "LTCR", -20, "repeats a few words"),
    ("ltcr_1_copied", "LTCR-1", 20, "copies names that the reference translates"),
    ("apt_commonest", "APT", 30, "repeats one pronoun"),
]
_FEW_DOCUMENTS = 10


@dataclass
class System:
    name: str
    segments: list[str]
    tallies: dict[str, Tally] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass
class Evaluation:
    corpus: Corpus
    systems: list[System]
    reference: System
    """The first reference, under the metrics that need none."""
    glossary: Glossary | None
    samples: int

    @property
    def method(self) -> str:
        unit, count = resampled_unit(self.corpus), len(self.corpus.sizes)
        line = f"paired bootstrap against the first system: {self.samples} samples of {unit}, seed {SEED}"
        if unit == "segments":
            return f"{line}; there is one document, so document scores have no interval"
        return f"{line}; with only {count} documents it is unreliable" if count < _FEW_DOCUMENTS else line

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "system": system.name,
                **{name: tally.score for name, tally in system.tallies.items()},
                "reference": {name: tally.score for name, tally in self.reference.tallies.items()},
                "signatures": {name: tally.signature for name, tally in system.tallies.items()},
                "comparison": {name: asdict(it) for name, it in system.comparisons.items()},
                "bootstrap": self.method if system.comparisons else None,
                "warnings": system.warnings,
            }
            for system in self.systems
        ]


def evaluate(corpus: Corpus, systems: list[System], scoring: Scoring, glossary: Glossary | None = None) -> Evaluation:
    metrics, reference = scoring.metrics, System("reference", corpus.references[0])
    if corpus.source is None and (needy := [it for it in metrics if it in (*ALIGNED, "term_recall", "comet")]):
        raise DynfactError(f"{needy[0]} needs --source")
    if "comet" in metrics:
        find_comet()
    everyone = [*systems, reference]
    alignments = _alignments(corpus, everyone, scoring) if set(ALIGNED) & set(metrics) else []
    for name in metrics:
        if name in ("s_bleu", "d_bleu", "chrf"):
            overlap = Overlap(name, corpus, scoring.lowercase, scoring.tokenize)
            found = [{name: overlap(system.segments)} for system in systems]
        elif name == "meteor":
            found = [{name: meteor(corpus, system.segments)} for system in systems]
        elif name == "comet":
            found = [{name: comet(corpus, system.segments, scoring.comet_model)} for system in systems]
        elif name == "term_recall":
            found = [_term_recall(corpus, system.segments, glossary) for system in everyone]
        elif name == "apt":
            found = [apt(corpus, aligned, alignments[-1]) for aligned in alignments]
            del found[-1]["apt"]
        else:
            found = [(ltcr if name == "ltcr" else ltcr_1)(corpus, aligned) for aligned in alignments]
        for system, tallies in zip(everyone, found, strict=False):
            system.tallies |= tallies
    for system in systems:
        system.warnings = _warnings(corpus, system, reference)
    for system in systems[1:]:
        system.comparisons = {
            name: compare(corpus, systems[0].tallies[name], system.tallies[name], scoring.samples) for name in metrics
        }
    return Evaluation(corpus, systems, reference, glossary, scoring.samples)


def _term_recall(corpus: Corpus, segments: list[str], glossary: Glossary | None) -> dict[str, Tally]:
    if glossary is None:
        raise DynfactError("term_recall needs --glossary")
    terms = [[match.term for match in glossary.find(source, as_scored=True)] for source in corpus.source or []]
    pairs, about = list(zip(terms, segments, strict=True)), f"occurrences:{sum(map(len, terms))}|case:folded"
    return {
        "term_recall": share([recall_counts(*it, corpus.target_lang, "stem") for it in pairs], f"{about}|match:stems"),
        "term_recall_exact": share([recall_counts(*it, corpus.target_lang, "exact") for it in pairs], about),
    }


def _alignments(corpus: Corpus, everyone: list[System], scoring: Scoring) -> list[list[Aligned]]:
    """For each system and then the reference, unless there are files and the reference has none."""
    sources, texts = corpus.source or [], [system.segments for system in everyone]
    if not scoring.alignments:
        from dynfact.metrics.aligner import Aligner

        return Aligner(scoring.aligner).align(sources, texts, (corpus.source_lang, corpus.target_lang))
    paths: list[Path] = [*scoring.alignments, *filter(None, [scoring.reference_alignments])]
    return [read_pharaoh(path, sources, segments) for path, segments in zip(paths, texts, strict=False)]


def _warnings(corpus: Corpus, system: System, reference: System) -> list[str]:
    warnings = []
    for check, guarded, gap, suspicion in _SUSPECT:
        ours, theirs = (it.tallies[check].score if check in it.tallies else None for it in (system, reference))
        usual = (100 if gap < 0 else 60) + gap / 2 * (gap < 0) if theirs is None else theirs
        if ours is not None and (ours - usual) / gap > 1:
            beside = "" if theirs is None else f", and {theirs:.0f} in the reference"
            warnings.append(f"its {guarded} may be high because it {suspicion}: {check} is {ours:.0f}{beside}")
    pairs = [(a, b) for a, b in zip(corpus.source or [], system.segments, strict=False) if a.strip()]
    if (copies := sum(a.split() == b.split() for a, b in pairs)) > len(pairs) / 2:
        warnings.append(f"{copies} of its {len(pairs)} segments are copies of the source")
    return warnings
