"""Each of fairseq's own flags works or is refused. None is ignored."""

from argparse import Namespace
from dataclasses import fields
from enum import Enum

from fairseq.dataclass import configs

from dynfact.errors import DynfactError
from dynfact.plugin.criterion import NAME as CRITERION

_GROUPS = [
    configs.CommonConfig,
    configs.CommonEvalConfig,
    configs.DatasetConfig,
    configs.DistributedTrainingConfig,
    configs.CheckpointConfig,
    configs.GenerationConfig,
]
_NEVER = """
    tpu bf16 memory_efficient_bf16 model_parallel_size pipeline_model_parallel quantization_config_path
    use_plasma_view required_batch_size_multiple required_seq_len_multiple dataset_impl combine_valid_subsets
    num_shards shard_id model_overrides checkpoint_shard_count
""".split()
_IN_GENERATION = """
    user_dir seed cpu fp16 no_progress_bar log_interval log_format path results_path quiet post_process
    sacrebleu no_seed_provided gen_subset max_tokens batch_size max_tokens_valid batch_size_valid num_workers
    data_buffer_size skip_invalid_size_inputs_valid_test num_shards shard_id distributed_world_size
    distributed_rank beam nbest lenpen unnormalized min_len max_len_a max_len_b no_repeat_ngram_size
    prefix_size score_reference
""".split()
# Settings under which a flag asks for what happens anyway.
_HARMLESS = {
    "required_batch_size_multiple": 1,
    "dataset_impl": "mmap",
    "load_checkpoint_on_all_dp_ranks": True,
}
_CRITERIA = (CRITERION, "label_smoothed_cross_entropy", "cross_entropy")


def refuse_unsupported(args: Namespace, generating: bool) -> None:
    for field in (field for group in _GROUPS for field in fields(group)):
        default = field.default.value if isinstance(field.default, Enum) else field.default
        value = getattr(args, field.name, default)
        derived = isinstance(default, str) and default.startswith("${")
        supported = field.name in _IN_GENERATION if generating else field.name not in _NEVER
        if not (
            supported or derived or field.name == "_name" or value in (default, _HARMLESS.get(field.name, default))
        ):
            _refuse(f"--{field.name.replace('_', '-')}", args)
    for name in ("bpe", "tokenizer"):
        if getattr(args, name, None):
            raise DynfactError(f"--{name} is not needed: a dynfact model reads and writes plain text")
    for name in ("report_accuracy", "ignore_prefix_size"):
        if getattr(args, name, None):
            _refuse(f"--{name.replace('_', '-')}", args)
    if args.criterion not in _CRITERIA:
        _refuse(f"--criterion {args.criterion}", args)
    if args.ddp_backend == "fully_sharded":
        _refuse("--ddp-backend fully_sharded", args)
    if args.scoring == "bleu":
        raise DynfactError("--scoring bleu would count subwords: leave it out to get sacreBLEU on plain text")


def _refuse(flag: str, args: Namespace) -> None:
    raise DynfactError(f"{flag} is not supported here by the task {args.task}")
