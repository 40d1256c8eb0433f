"""Lets the official fairseq 0.12.2 run on today's Python and torch.

fairseq's programs import fairseq before they read `--user-dir`, so a .pth file loads this module at
start-up. It imports nothing and does nothing until `fairseq` itself is imported.
"""

import sys

TYPE_CHECKING = False  # importing `typing` would slow the start of every program in the environment
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def install() -> None:
    if not any(isinstance(finder, _FairseqFinder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _FairseqFinder())


class _FairseqFinder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name != "fairseq":
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, others), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_mend(module: "Any") -> None:
            import logging

            del spec.loader.exec_module
            # On import it asks for tensorboardX, which only its speech task wants.
            logging.getLogger("fairseq.tasks.text_to_speech").addFilter(lambda it: "tensorboardX" not in it.msg)
            _with_hashable_configs(execute, module)
            _mend(module)
            sys.meta_path.remove(self)

        spec.loader.exec_module = execute_and_mend
        return spec


def _with_hashable_configs(execute: "Any", module: "Any") -> None:
    """Python 3.11 refuses unhashable defaults in a dataclass, and fairseq's configs default to configs."""
    import dataclasses

    process = vars(dataclasses)["_process_class"]

    def process_as_hashable(cls: type, *args: "Any", **kwargs: "Any") -> type:
        made = process(cls, *args, **kwargs)
        if made.__module__.startswith("fairseq.") and made.__hash__ is None:
            made.__hash__ = object.__hash__
        return made

    vars(dataclasses)["_process_class"] = process_as_hashable
    try:
        execute(module)
    finally:
        vars(dataclasses)["_process_class"] = process


def _mend(fairseq: "Any") -> None:
    import argparse
    import importlib
    from pathlib import Path

    import torch

    # Checkpoints hold their command line. Everything else stays under `weights_only`.
    torch.serialization.add_safe_globals([argparse.Namespace])

    # The stock encoder's fast path calls a private torch function whose signature has changed.
    layer = fairseq.modules.transformer_layer.TransformerEncoderLayerBase
    layer.can_use_fastpath = property(lambda self: False, lambda self, value: None)

    import_by_path = fairseq.utils.import_user_module

    def import_user_module(args: "Any") -> None:
        """Find dynfact as a package: by path, fairseq misses editable installs and refuses a loaded one."""
        user_dir = getattr(args, "user_dir", None)
        if user_dir is None:
            return
        if Path(user_dir).name != "dynfact":
            import_by_path(args)
            if "dynfact.models.context" not in sys.modules:  # it defines no architecture of ours
                return
        importlib.import_module("dynfact.plugin").register_architectures()

    # The original keeps its memo on whichever function holds its name.
    vars(import_user_module).update(vars(import_by_path))
    fairseq.utils.import_user_module = import_user_module
