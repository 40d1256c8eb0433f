"""Loading a Hugging Face chat model, with any adapters that `dynfact tune` made for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils.logging import disable_progress_bar

from dynfact.backends.chat import attention_tap
from dynfact.errors import DynfactError, first_line


def load_chat_model(name: str, adapters: Sequence[Path], dtype: torch.dtype) -> tuple[Any, Any]:
    """The model, with the adapters merged into it, and its tokenizer."""
    disable_progress_bar()
    attention_tap.register_attention()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise DynfactError(f"{name} has no chat template: use its instruction-tuned version")
        flags = {"dtype": dtype, "attn_implementation": attention_tap.NAME, "trust_remote_code": False}
        model = AutoModelForCausalLM.from_pretrained(name, **flags)
        for adapter in adapters:
            from peft import PeftModel

            if not (adapter / "adapter_model.safetensors").is_file():
                raise DynfactError(f"{adapter} has no adapter_model.safetensors")
            model = PeftModel.from_pretrained(model, adapter).merge_and_unload()
    except (OSError, ValueError, RuntimeError) as error:
        raise DynfactError(f"cannot load {name}: {first_line(error)}") from error
    return model.eval().requires_grad_(False), tokenizer
