"""Loading a Hugging Face chat model with any adapters that `dynfact tune` made for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils.logging import disable_progress_bar

from dynfact.backends.chat.attention import make_tappable
from dynfact.errors import DynfactError, first_line


def load_chat_model(name: str, adapters: Sequence[Path], dtype: torch.dtype) -> tuple[Any, Any]:
    """The model, with the adapters merged into it, and its tokenizer."""
    disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise DynfactError(f"{name} has no chat template: use its instruction-tuned version")
        is_listed = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        loader = transformers.AutoModelForCausalLM if is_listed else transformers.AutoModelForImageTextToText
        model = loader.from_pretrained(name, dtype=dtype, trust_remote_code=False)
        _drop_other_senses(model)
        make_tappable(model)
        for adapter in adapters:
            from peft import PeftModel

            if not (adapter / "adapter_model.safetensors").is_file():
                raise DynfactError(f"{adapter} has no adapter_model.safetensors")
            model = PeftModel.from_pretrained(model, adapter).merge_and_unload()
    except DynfactError:
        raise
    except Exception as error:  # a download fails in many ways
        raise DynfactError(f"cannot load {name}: {first_line(error)}") from error
    return model.eval().requires_grad_(False), tokenizer


def _drop_other_senses(model: Any) -> None:
    """The encoders of images and sound would take memory, and get LoRA weights that no text reaches."""
    words = model.get_input_embeddings()
    for name, part in list(model.base_model.named_children()):
        if isinstance(part, transformers.PreTrainedModel) and words not in part.modules():
            setattr(model.base_model, name, None)
