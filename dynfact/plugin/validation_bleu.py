"""`--eval-bleu`: BLEU on the validation pieces, without adaptation."""

import json
import logging
from argparse import Namespace
from typing import Any

from fairseq import metrics
from sacrebleu.metrics import BLEU

from dynfact.data.prepared import Split
from dynfact.decoding.search import search_documents
from dynfact.decoding.sources import as_sources
from dynfact.errors import DynfactError
from dynfact.languages import language_of
from dynfact.models.context.base import DocumentModel
from dynfact.plugin.datasets import Passage
from dynfact.plugin.search_flags import SEARCH_FLAGS, search_settings

logger = logging.getLogger(__name__)

_KEYS = [f"_bleu_{index}" for index in range(10)]  # two lengths, then matches and totals of four orders


class ValidationBleu:
    def __init__(self, args: Namespace, target_lang: str) -> None:
        try:
            flags = dict(json.loads(args.eval_bleu_args))
            self.search = search_settings(flags)
        except (ValueError, TypeError) as error:
            raise DynfactError('--eval-bleu-args must be JSON such as {"beam": 5}') from error
        for name in flags.keys() - SEARCH_FLAGS.keys():
            raise DynfactError(f"--eval-bleu-args does not support {name}")
        self.print_samples = args.eval_bleu_print_samples
        self.bleu = BLEU(tokenize=language_of(target_lang).bleu_tokenizer)

    def count(self, model: DocumentModel, split: Split, passages: list[Passage]) -> dict[str, Any]:
        found = search_documents(model, [as_sources(passage.sources) for passage in passages], self.search)
        hypotheses = [model.vocabulary.target.decode(best.tokens) for best, *_ in found]
        references = [split.target.text(index) for passage in passages for index in passage.ids]
        if self.print_samples:
            logger.info("example hypothesis: %s", hypotheses[0])
            logger.info("example reference: %s", references[0])
        score = self.bleu.corpus_score(hypotheses, [references])
        return dict(zip(_KEYS, [score.sys_len, score.ref_len, *score.counts, *score.totals], strict=True))

    @staticmethod
    def reduce(logging_outputs: list[dict[str, Any]]) -> None:
        if not any(_KEYS[0] in log for log in logging_outputs):
            return
        for key in _KEYS:
            metrics.log_scalar(key, sum(log.get(key, 0) for log in logging_outputs))

        def corpus_bleu(meters: Any) -> float:
            length, reference_length, *ngrams = (int(meters[key].sum) for key in _KEYS)
            return round(BLEU.compute_bleu(ngrams[:4], ngrams[4:], length, reference_length, "exp").score, 2)

        metrics.log_derived("bleu", corpus_bleu)
