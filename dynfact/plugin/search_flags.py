"""From fairseq's flags to the settings of our search, for generation and for `--eval-bleu`."""

import json
import logging
import math
from argparse import Namespace
from dataclasses import replace
from typing import Any

from fairseq import metrics
from fairseq.data import encoders
from fairseq.dataclass.configs import GenerationConfig
from sacrebleu.metrics import BLEU

from dynfact.data.prepared import Split
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import as_sources
from dynfact.decoding.strategies import DiverseGroups, DiverseSiblings, Sampling, Strategy
from dynfact.errors import DynfactError
from dynfact.languages import language_of
from dynfact.models.context.base import DocumentModel
from dynfact.plugin.datasets import Passage, without_bpe
from dynfact.plugin.model import flag_of

logger = logging.getLogger(__name__)

_SEARCH_FLAGS = {
    "beam": "beam",
    "beam_margin": "beam_margin",
    "context": "context",
    "lenpen": "length_penalty",
    "min_len": "min_length",
    "max_len_a": "max_length_a",
    "max_len_b": "max_length_b",
    "no_repeat_ngram_size": "no_repeat_ngram",
    "temperature": "temperature",
    "max_tokens": "batch_tokens",
    "batch_size": "batch_size",
    "required_batch_size_multiple": "batch_multiple",
}


class _StopWhenFull(Strategy):
    @property
    def stops_when_full(self) -> bool:
        return True


def like_fairseq(usual: SearchSettings) -> SearchSettings:
    """The settings under which a stock checkpoint gives the hypotheses that stock fairseq prints."""
    lengths = {"max_length_a": GenerationConfig.max_len_a, "max_length_b": GenerationConfig.max_len_b}
    return replace(usual, beam_margin=math.inf, strategy=_StopWhenFull(), as_fairseq=True, **lengths)


def _search_settings(flags: dict[str, Any], usual: SearchSettings) -> SearchSettings:
    return replace(usual, **{ours: flags[flag] for flag, ours in _SEARCH_FLAGS.items() if flags.get(flag) is not None})


def generation_settings(args: Namespace, usual: SearchSettings) -> SearchSettings:
    """`usual` has the values for flags that were not given."""
    settings = _search_settings(vars(args), usual)
    if not 1 <= args.nbest <= args.beam:
        raise DynfactError(f"--nbest must be between 1 and --beam {args.beam}, not {args.nbest}")
    if args.nbest > 1 or args.sampling or args.diverse_beam_groups > 1:  # pruning would leave the list short
        if args.beam_margin not in (None, math.inf):
            raise DynfactError("--beam-margin cannot be used with --nbest, --sampling or --diverse-beam-groups")
        settings = replace(settings, beam_margin=math.inf)
    penalty = 0.0 if args.unnormalized else settings.length_penalty
    return replace(
        settings,
        length_penalty=penalty,
        strategy=_strategy(args) or usual.strategy,
        attention=bool(args.print_alignment),
    )


def _strategy(args: Namespace) -> Strategy | None:
    for name in ("diverse_beam_strength", "diversity_rate"):
        if (value := getattr(args, name)) != getattr(GenerationConfig, name) and not 0 <= value < math.inf:
            raise DynfactError(f"{flag_of(name)} must be 0 or more, not {value}")
    if args.sampling:
        if not args.sampling_topp <= 1:
            raise DynfactError(f"--sampling-topp must be at most 1, not {args.sampling_topp}")
        top_k, top_p = (limit if limit > 0 else None for limit in (args.sampling_topk, args.sampling_topp))
        return Sampling(args.seed, top_k, top_p)
    if args.diverse_beam_groups > 0:
        if args.beam % args.diverse_beam_groups:
            raise DynfactError(f"--diverse-beam-groups {args.diverse_beam_groups} must divide --beam {args.beam}")
        return DiverseGroups(args.diverse_beam_groups, args.diverse_beam_strength)
    return DiverseSiblings(args.diversity_rate) if args.diversity_rate > 0 else None


# `--eval-bleu`: BLEU on the validation pieces, without adaptation.

_KEYS = [f"_bleu_{index}" for index in range(10)]  # two lengths, then matches and totals of four orders


class ValidationBleu:
    def __init__(self, args: Namespace, target_lang: str, in_subwords: bool) -> None:
        try:
            flags = dict(json.loads(args.eval_bleu_args))
            self.search = _search_settings(flags, like_fairseq(SearchSettings()) if in_subwords else SearchSettings())
        except (ValueError, TypeError) as error:
            raise DynfactError('--eval-bleu-args must be JSON such as {"beam": 5}') from error
        for name in flags.keys() - _SEARCH_FLAGS.keys():
            raise DynfactError(f"--eval-bleu-args does not support {name}")
        self.bpe_symbol, self.detokenizer = args.eval_bleu_remove_bpe, None
        if in_subwords and args.eval_bleu_detok:
            try:
                settings = {"target_lang": target_lang} | json.loads(args.eval_bleu_detok_args)
                self.detokenizer = encoders.build_tokenizer(Namespace(tokenizer=args.eval_bleu_detok, **settings))
            except (KeyError, ValueError, TypeError) as error:
                raise DynfactError(
                    "--eval-bleu-detok takes moses, nltk or space, and its arguments are JSON"
                ) from error
        self.print_samples = args.eval_bleu_print_samples
        self.bleu = BLEU(tokenize=language_of(target_lang).bleu_tokenizer)

    def _plain(self, text: str) -> str:
        text = without_bpe(text, self.bpe_symbol)
        return self.detokenizer.decode(text) if self.detokenizer else text

    def count(self, model: DocumentModel, split: Split, passages: list[Passage]) -> dict[str, Any]:
        found = search_documents(model, [as_sources(passage.sources) for passage in passages], self.search)
        hypotheses = [self._plain(split.target.tokenizer.decode(best.tokens)) for best, *_ in found]
        references = [self._plain(split.target.text(index)) for passage in passages for index in passage.ids]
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
