"""Each of fairseq's own flags works or is refused. None is ignored."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import fields
from enum import Enum

from fairseq.dataclass import configs
from fairseq.models.wav2vec import Wav2Vec2Config

from dynfact.errors import DynfactError
from dynfact.plugin.criterion import NAME as CRITERION
from dynfact.plugin.model import flag_of

_GROUPS = [
    configs.CommonConfig,
    configs.CommonEvalConfig,
    configs.DatasetConfig,
    configs.DistributedTrainingConfig,
    configs.CheckpointConfig,
    configs.GenerationConfig,
]
NEVER = {
    "tpu": "TPUs need batches of a fixed shape",
    "bf16": "fairseq takes it to mean a TPU; use --fp16",
    "memory_efficient_bf16": "fairseq takes it to mean a TPU; use --fp16",
    "model_parallel_size": "a model is never split over devices",
    "pipeline_model_parallel": "a model is never split over devices",
    "checkpoint_shard_count": "a model is never split over devices",
    "quantization_config_path": "it works only on fairseq's own layers",
    "required_seq_len_multiple": "sentences are not padded",
    "use_plasma_view": "the data is always read from a memory map",
    "dataset_impl": "the data is always read from a memory map",
    "combine_valid_subsets": "each split is validated alone; name them in --valid-subset",
}
NOT_IN_TRAINING = dict.fromkeys(["num_shards", "shard_id"], "it divides the work of fairseq-generate")
NOT_IN_GENERATION = {
    "constraints": "use dynfact translate --glossary",
    "lm_path": "a language model would need the same vocabulary, and no task here trains one",
    "lm_weight": "a language model would need the same vocabulary, and no task here trains one",
    "unkpen": "the search has no penalty for unknown tokens",
    "replace_unk": "unknown tokens are never replaced",
    "match_source_len": "it is meant for tagging, and a translation has a length of its own",
    "retain_dropout": "a translation would depend on its batch; use --sampling",
    "retain_dropout_modules": "a translation would depend on its batch; use --sampling",
    "amp": "fairseq-generate never reads it; use --fp16",
}
_IN_GENERATION = """
    user_dir seed cpu fp16 no_progress_bar log_interval log_format path results_path quiet post_process
    sacrebleu no_seed_provided gen_subset max_tokens batch_size max_tokens_valid batch_size_valid num_workers
    data_buffer_size skip_invalid_size_inputs_valid_test num_shards shard_id distributed_world_size
    distributed_rank required_batch_size_multiple model_overrides beam nbest lenpen unnormalized min_len max_len_a
    max_len_b no_repeat_ngram_size prefix_size score_reference sampling sampling_topk sampling_topp temperature
    diverse_beam_groups diverse_beam_strength diversity_rate print_alignment
""".split()
# Settings under which a flag asks for what happens anyway.
_HARMLESS = {
    "dataset_impl": "mmap",
    "load_checkpoint_on_all_dp_ranks": True,
}
_CRITERIA = (CRITERION, "label_smoothed_cross_entropy", "cross_entropy")


def refuse_unsupported(args: Namespace, generating: bool, in_subwords: bool) -> None:
    """Text that is `in_subwords` already, as that of `fairseq-preprocess`, takes fairseq's own handling of text."""
    reasons = NEVER | (NOT_IN_GENERATION if generating else NOT_IN_TRAINING)
    for name in _changed(args):
        if name in reasons or (generating and name not in _IN_GENERATION):
            _refuse(flag_of(name), reasons.get(name, "it would have no effect on this search"))
    for name in ("bpe", "tokenizer"):
        if getattr(args, name, None) and not in_subwords:
            raise DynfactError(f"--{name} is not needed: a dynfact model reads and writes plain text")
    if generating:
        _refuse_model_flags(args)
    elif not args.eval_bleu:
        for name in ("eval_bleu_args", "eval_bleu_print_samples", "eval_bleu_detok", "eval_bleu_remove_bpe"):
            if getattr(args, name) not in ("{}", False, None):
                raise DynfactError(f"{flag_of(name)} needs --eval-bleu")
    for name in ("report_accuracy", "ignore_prefix_size"):
        if getattr(args, name, None):
            _refuse(flag_of(name), "the tasks bring their own criterion")
    if args.criterion not in _CRITERIA:
        _refuse(f"--criterion {args.criterion}", "the tasks bring their own criterion")
    if args.ddp_backend == "fully_sharded":
        _refuse("--ddp-backend fully_sharded", NEVER["model_parallel_size"])
    if generating and args.scoring == "bleu" and not in_subwords:
        raise DynfactError("--scoring bleu would count subwords: leave it out to get sacreBLEU on plain text")
    if args.required_batch_size_multiple < 1:
        raise DynfactError(f"--required-batch-size-multiple must be 1 or more, not {args.required_batch_size_multiple}")


def _refuse_model_flags(args: Namespace) -> None:
    """`fairseq-generate` has an `--arch`, wav2vec2 by default, so it takes flags like `--dropout`, and drops them."""
    given = {field.name for field in fields(Wav2Vec2Config) if hasattr(args, field.name)}
    given -= {field.name for group in _GROUPS for field in fields(group)}
    for name in ["arch"] if getattr(args, "arch", "wav2vec2") != "wav2vec2" else sorted(given):
        _refuse(flag_of(name), "the model comes from its checkpoint; use --model-overrides")


def _changed(args: Namespace) -> Iterator[str]:
    """The names of fairseq's settings that ask for something else than the default."""
    for field in (field for group in _GROUPS for field in fields(group)):
        default = field.default.value if isinstance(field.default, Enum) else field.default
        is_derived = field.name == "_name" or (isinstance(default, str) and default.startswith("${"))
        if not is_derived and getattr(args, field.name, default) not in (default, _HARMLESS.get(field.name, default)):
            yield field.name


def _refuse(flag: str, reason: str) -> None:
    raise DynfactError(f"{flag} is not supported here: {reason}")
