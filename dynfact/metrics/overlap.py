"""BLEU and chrF, through sacrebleu."""

from functools import partial

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from dynfact.errors import DynfactError
from dynfact.languages.codes import primary_language
from dynfact.metrics.registry import Corpus, Outputs, Tally, register


class Overlap:
    """The references are counted once, for all systems."""

    def __init__(self, name: str, corpus: Corpus, lowercase: bool, tokenize: str | None) -> None:
        self.corpus, self.by_document = corpus, name == "d_bleu"
        references, language = list(map(self._units, corpus.references)), primary_language(corpus.target_lang)
        try:
            self.metric: Metric = (
                CHRF(lowercase=lowercase, references=references)
                if name == "chrf"
                else BLEU(lowercase, force=True, tokenize=tokenize, trg_lang=language, references=references)
            )
        except RuntimeError as error:
            raise DynfactError(f"BLEU's tokenizer is missing: pip install 'sacrebleu[{language}]'") from error

    def _units(self, segments: list[str]) -> list[str]:
        return [" ".join(segments[it]) for it in self.corpus.documents] if self.by_document else segments

    def __call__(self, hypotheses: list[str]) -> Tally:
        counts = self.metric._extract_corpus_statistics(self._units(hypotheses), None)
        has_text = any(map(str.strip, self.corpus.references[0]))
        return Tally(
            np.array(counts),
            lambda sums: self.metric._compute_score_from_stats(list(sums)).score if has_text and any(sums) else None,
            str(self.metric.get_signature()),
            self.by_document,
        )


def _measure(name: str, outputs: Outputs) -> list[dict[str, Tally]]:
    overlap = Overlap(name, outputs.corpus, outputs.scoring.lowercase, outputs.scoring.tokenize)
    return [{name: overlap(segments)} for segments in outputs.systems]


register(1, {"s_bleu": "s-BLEU"})(partial(_measure, "s_bleu"))
register(2, {"d_bleu": "d-BLEU"})(partial(_measure, "d_bleu"))
register(3, {"chrf": "chrF"})(partial(_measure, "chrf"))
