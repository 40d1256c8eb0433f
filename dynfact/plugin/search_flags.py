"""From fairseq's flags for generation to the settings of our search."""

import math
from argparse import Namespace
from dataclasses import replace
from typing import Any

from fairseq.dataclass.configs import GenerationConfig

from dynfact.decoding.beam import Strategy
from dynfact.decoding.diversity import DiverseGroups, DiverseSiblings
from dynfact.decoding.sampling import Sampling
from dynfact.decoding.search_settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.plugin.model_flags import flag_of

SEARCH_FLAGS = {
    "beam": "beam",
    "beam_margin": "margin",
    "context": "context",
    "lenpen": "length_penalty",
    "min_len": "min_length",
    "max_len_a": "max_length_a",
    "max_len_b": "max_length_b",
    "no_repeat_ngram_size": "no_repeat_ngram",
    "temperature": "temperature",
    "max_tokens": "batch_tokens",
    "batch_size": "batch_sentences",
    "required_batch_size_multiple": "batch_multiple",
}
_STRATEGIES = ("sampling", "diverse_beam_groups", "diversity_rate")
_NEEDS = {"sampling_topk": "sampling", "sampling_topp": "sampling", "diverse_beam_strength": "diverse_beam_groups"}
_ONLY_IN_A_SEARCH = (*_STRATEGIES, "temperature", "prefix_size", "no_repeat_ngram_size", "min_len", "nbest")


def search_settings(flags: dict[str, Any]) -> SearchSettings:
    return SearchSettings(**{ours: flags[flag] for flag, ours in SEARCH_FLAGS.items() if flags.get(flag) is not None})


def generation_settings(args: Namespace) -> SearchSettings:
    settings = search_settings(vars(args))
    if not 1 <= args.nbest <= args.beam:
        raise DynfactError(f"--nbest must be between 1 and --beam {args.beam}, not {args.nbest}")
    if args.score_reference and (unused := _given(args, *_ONLY_IN_A_SEARCH)):
        raise DynfactError(f"{flag_of(unused[0])} cannot be used with --score-reference")
    if args.nbest > 1 or args.sampling or args.diverse_beam_groups > 1:  # pruning would leave the list short
        if args.beam_margin not in (None, math.inf):
            raise DynfactError("--beam-margin cannot be used with --nbest, --sampling or --diverse-beam-groups")
        settings = replace(settings, margin=math.inf)
    penalty = 0.0 if args.unnormalized else settings.length_penalty
    return replace(settings, length_penalty=penalty, strategy=_strategy(args), attention=bool(args.print_alignment))


def _given(args: Namespace, *names: str) -> list[str]:
    return [name for name in names if getattr(args, name) != getattr(GenerationConfig, name)]


def _strategy(args: Namespace) -> Strategy | None:
    chosen = _given(args, *_STRATEGIES)
    if len(chosen) > 1:
        raise DynfactError(f"{flag_of(chosen[0])} cannot be used with {flag_of(chosen[1])}")
    for name in _given(args, *_NEEDS):
        if _NEEDS[name] not in chosen:
            raise DynfactError(f"{flag_of(name)} needs {flag_of(_NEEDS[name])}")
    for name in _given(args, "diverse_beam_strength", "diversity_rate"):
        if not 0 <= getattr(args, name) < math.inf:
            raise DynfactError(f"{flag_of(name)} must be 0 or more, not {getattr(args, name)}")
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
