"""The tasks read flags. `fairseq-hydra-train` and `from_pretrained` have nested configs, which become flags here."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any, NoReturn

from fairseq import options
from fairseq.dataclass.configs import DatasetConfig, GenerationConfig
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.tasks import TASK_REGISTRY
from omegaconf import DictConfig, OmegaConf, open_dict

from dynfact.errors import DynfactError
from dynfact.plugin.command_line import add_task_flags, changed, defaults_of
from dynfact.plugin.model import flag_of
from dynfact.plugin.stock_flags import refuse_unsupported

_GROUPS = ("common", "dataset", "distributed_training", "optimization", "checkpoint", "criterion", "bpe")
_OF_THE_CRITERIA = {"report_accuracy": False, "ignore_prefix_size": 0}
_READ_BY_HYDRA = ("reset_logging", "suppress_crashes")


def _settings(node: Any) -> dict[str, Any]:
    values: Any = OmegaConf.to_container(node, resolve=True, enum_to_str=True) if isinstance(node, DictConfig) else {}
    return {name: value for name, value in values.items() if name != "_name"}


def _name(node: Any) -> str | None:
    return node.get("_name") if isinstance(node, DictConfig) else node


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DynfactError(f"in the config of the task or the model: {message}")


def training_flags(task: DictConfig) -> Namespace:
    """The keys under `task` and `model` are our flags, and are checked as on a command line."""
    root: Any = task._get_root()
    arch = _name(root.model)
    if not str(arch).startswith("dynfact_") or arch not in ARCH_MODEL_REGISTRY:
        raise DynfactError(f"the task {task._name} needs a dynfact architecture as model._name, not {arch}")
    parser, of_training = _Parser(allow_abbrev=False), options.get_training_parser()
    own = add_task_flags(parser, TASK_REGISTRY[task._name].trains_adapter)
    add_task_flags(of_training, TASK_REGISTRY[task._name].trains_adapter)
    ARCH_MODEL_REGISTRY[arch].add_args(parser.add_argument_group(argument_default=SUPPRESS))
    given, words = _settings(task) | _settings(root.model), []
    for name, value in given.items():
        action = parser._option_string_actions.get(flag_of(name))
        if name == "data":
            words.append(str(value))
        elif action and action.nargs == 0 and isinstance(value, bool):
            words += [flag_of(name)] * value
        elif value is not None:
            words.append(f"{flag_of(name)}={value}")
    flags = vars(parser.parse_args(words))
    root.checkpoint.load_checkpoint_on_all_dp_ranks = True  # as the tasks do on a command line
    root.criterion = root.get("criterion") or {"_name": flags["criterion"]}
    for group in _GROUPS:
        flags |= _settings(root.get(group))
    if flags["required_batch_size_multiple"] == DatasetConfig.required_batch_size_multiple:
        flags["required_batch_size_multiple"] = 1  # a config cannot tell fairseq's default from a choice
    names = {group: _name(root.get(group)) for group in ("criterion", "optimizer", "bpe", "tokenizer")}
    args = Namespace(**flags | names | {"task": task._name, "arch": arch})
    defaults = defaults_of(of_training) | _OF_THE_CRITERIA
    refuse_unsupported(args, [name for name in changed(flags, defaults) if name not in _READ_BY_HYDRA], "train")
    with open_dict(task):  # fairseq-validate's flags replace only the keys that the checkpoint's config has
        task.update({name: flags[name] for name in sorted(own)})
    return args


def hub_flags(generation: DictConfig, loaded: Namespace) -> Namespace:
    """The flags of `fairseq-generate`, from the keywords of `translate`, and then from those of `from_pretrained`.

    fairseq puts the latter among the flags of training, which are `loaded`.
    """
    parser = options.get_generation_parser()
    own = add_task_flags(parser, trains_adapter=False)
    only_here = own - add_task_flags(options.get_training_parser(), trains_adapter=False)
    given = {name: value for name, value in vars(loaded).items() if name in only_here}
    defaults, values = defaults_of(parser), given | _settings(generation)
    for name in values.keys() - defaults.keys():
        raise DynfactError(f"translate has no setting {name}")
    args = Namespace(**defaults | values)
    refuse_unsupported(args, changed(values, defaults | asdict(GenerationConfig())), "translate", own)
    return args
