"""Each of fairseq's own flags works or is refused. None is ignored."""

from argparse import Namespace
from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Literal, NoReturn

from fairseq.registry import REGISTRIES

from dynfact.errors import DynfactError
from dynfact.plugin.criterion import NAME as CRITERION
from dynfact.plugin.model import flag_of

Program = Literal["train", "validate", "generate", "interactive", "translate"]
"""The last is the method of what `from_pretrained` returns."""

_SPLITTING = """
    model_parallel_size checkpoint_shard_count pipeline_model_parallel pipeline_balance pipeline_devices pipeline_chunks
    pipeline_encoder_balance pipeline_encoder_devices pipeline_decoder_balance pipeline_decoder_devices
    pipeline_checkpoint no_reshard_after_forward fp32_reduce_scatter cpu_offload use_sharded_state
    not_fsdp_flatten_parameters
""".split()
_NEVER_SPLIT = "a model is never split over devices"
_OWN_CRITERION = "the tasks bring their own criterion"
_CRITERIA = (CRITERION, "label_smoothed_cross_entropy", "cross_entropy")

NEVER = {
    "tpu": "TPUs need batches of a fixed shape",
    **dict.fromkeys(["bf16", "memory_efficient_bf16"], "fairseq takes it to mean a TPU; use --fp16"),
    **dict.fromkeys(_SPLITTING, _NEVER_SPLIT),
    "quantization_config_path": "it works only on fairseq's own layers",
    "required_seq_len_multiple": "sentences are not padded",
    **dict.fromkeys(["use_plasma_view", "plasma_path"], "the data is read from its files"),
    "combine_valid_subsets": "each split is validated alone; name them in --valid-subset",
    **dict.fromkeys(["report_accuracy", "ignore_prefix_size"], _OWN_CRITERION),
    **dict.fromkeys(["reset_logging", "suppress_crashes"], "only fairseq-hydra-train reads it"),
    **dict.fromkeys(["pad", "eos", "unk"], "the ids come from the dictionary"),
}
NOT_IN_TRAINING = {
    **dict.fromkeys(["gen_subset", "num_shards", "shard_id"], "it is for fairseq-generate"),
    "scoring": "it is for fairseq-generate; use --eval-bleu",
    "curriculum": "batches are not sorted by length, so their order teaches nothing",
    "fix_batches_to_gpus": "it is for data that each worker loads ahead, and none does",
}
NOT_IN_GENERATION = {
    "constraints": "use dynfact translate --glossary",
    **dict.fromkeys(
        ["lm_path", "lm_weight"], "a language model would need the same vocabulary, and no task here trains one"
    ),
    "unkpen": "the search has no penalty for unknown tokens",
    "replace_unk": "unknown tokens are never replaced",
    "match_source_len": "it is meant for tagging, and a translation has a length of its own",
    **dict.fromkeys(
        ["retain_dropout", "retain_dropout_modules"], "a translation would depend on its batch; use --sampling"
    ),
    "amp": "only fairseq-train reads it; use --fp16",
    "no_seed_provided": "fairseq overwrites it, so samples always follow --seed",
}

HARMLESS = """
    num_workers data_buffer_size dataset_impl no_progress_bar skip_invalid_size_inputs_valid_test no_beamable_mm
    fast_stat_sync update_epoch_batch_itr load_checkpoint_on_all_dp_ranks
""".split()
"""These change only how fairseq would go about its work, or ask for what happens anyway."""

_SEARCH = """
    seed max_tokens batch_size required_batch_size_multiple beam nbest lenpen unnormalized min_len max_len_a max_len_b
    no_repeat_ngram_size prefix_size score_reference sampling sampling_topk sampling_topp temperature
    diverse_beam_groups diverse_beam_strength diversity_rate print_alignment
""".split()
_LOADING = "user_dir task cpu fp16 memory_efficient_fp16 path model_overrides".split()
_TEXT = "bpe tokenizer post_process".split()
_LOGGING = "log_interval log_format".split()
_SHARDS = "distributed_world_size distributed_rank".split()
_WORKERS = """
    distributed_backend distributed_init_method distributed_port distributed_no_spawn device_id all_gather_list_size
""".split()
READ_BY: dict[Program, list[str]] = {
    "validate": [
        *_LOADING,
        *_LOGGING,
        *_SHARDS,
        *_WORKERS,
        *"seed criterion valid_subset max_tokens batch_size".split(),
    ],
    "generate": [
        *(*_LOADING, *_TEXT, *_SEARCH, *_LOGGING, *_SHARDS),
        *"gen_subset num_shards shard_id results_path quiet scoring sacrebleu".split(),
    ],
    "interactive": [*_LOADING, *_TEXT, *_SEARCH, "buffer_size", "input"],
    "translate": _SEARCH,
}
"""Every program is offered most of fairseq's flags, and reads only these. The trainer reads all that have no reason."""

_NEEDS = {
    **dict.fromkeys(["sampling_topk", "sampling_topp"], "sampling"),
    "diverse_beam_strength": "diverse_beam_groups",
    "eval_bleu_detok_args": "eval_bleu_detok",
    **{f"eval_bleu_{name}": "eval_bleu" for name in ("args", "print_samples", "detok", "remove_bpe")},
}
_EXCLUDES = {
    "score_reference": """
        beam beam_margin nbest min_len max_len_a max_len_b no_repeat_ngram_size prefix_size temperature sampling
        diverse_beam_groups diversity_rate
    """.split(),
    "sampling": ["diverse_beam_groups", "diversity_rate"],
    "diverse_beam_groups": ["diversity_rate"],
    "unnormalized": ["lenpen"],
    **dict.fromkeys(["num_shards", "shard_id"], _SHARDS),
}


def refuse_unsupported(args: Namespace, given: Sequence[str], program: Program, own: Collection[str] = ()) -> None:
    """`given` names the settings that differ from their defaults, and `own` those that the task has added."""
    reasons = NEVER | (NOT_IN_TRAINING if program in ("train", "validate") else NOT_IN_GENERATION)
    known = {*READ_BY.get(program, given), *HARMLESS, *own, *_flags_of_chosen_parts(args)}
    for name in given:
        if name in reasons or name not in known:
            refuse(flag_of(name), reasons.get(name, "it would have no effect"))
    for name in given:
        if name in _NEEDS and _NEEDS[name] not in given:
            raise DynfactError(f"{flag_of(name)} needs {flag_of(_NEEDS[name])}")
        for other in _EXCLUDES.get(name, ()):
            if other in given:
                raise DynfactError(f"{flag_of(other)} cannot be used with {flag_of(name)}")
    if args.criterion not in _CRITERIA:
        refuse(f"--criterion {args.criterion}", _OWN_CRITERION)
    if args.ddp_backend == "fully_sharded":
        refuse("--ddp-backend fully_sharded", _NEVER_SPLIT)
    if args.required_batch_size_multiple < 1:
        raise DynfactError(f"--required-batch-size-multiple must be 1 or more, not {args.required_batch_size_multiple}")


def _flags_of_chosen_parts(args: Namespace) -> list[str]:
    """A subword model, a tokenizer and a scorer each read their own flags."""
    parts = ("bpe", "tokenizer", "scoring")
    configs = (REGISTRIES[name]["dataclass_registry"].get(getattr(args, name, None)) for name in parts)
    return [field.name for config in configs if config for field in fields(config)]


def refuse(flag: str, reason: str) -> NoReturn:
    raise DynfactError(f"{flag} is not supported here: {reason}")
