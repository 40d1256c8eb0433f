"""Tiny random chat models, with the keys of each family's published config.json, its markers and its prompt format."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import tokenizers
import torch
import transformers


def template(turn, opening, start="", roles=None):
    """`turn` is a Jinja expression of `role` and `text`."""
    return (
        f"{start}{{% for message in messages %}}{{% set text = message.content %}}"
        f"{{% set role = {roles or {}}.get(message.role, message.role) %}}{{{{ {turn} }}}}{{% endfor %}}"
        f"{{% if add_generation_prompt %}}{{{{ {opening!r} }}}}{{% endif %}}"
    )


BOS = "{{ bos_token }}"
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
SYSTEM_INTO_USER = (
    "{% if messages[0].role == 'system' %}{% set first = messages[0].content + '\\n\\n' + messages[1].content %}"
    "{% set messages = [{'role': 'user', 'content': first}] + messages[2:] %}{% endif %}"
)
GEMMA = "'<start_of_turn>' + role + '\\n' + text | trim + '<end_of_turn>\\n'", "<start_of_turn>model\n"
CHATML = "'<|im_start|>' + role + '\\n' + text + '<|im_end|>\\n'"
ASSISTANT = "<|im_start|>assistant\n"
INST = template("' ' + text + eos_token if role == 'assistant' else ' [INST] ' + text + ' [/INST]'", "", BOS + SYSTEM_INTO_USER)  # fmt: skip
HARMONY = template(
    "'<|start|>' + role + ('<|channel|>final' if role == 'assistant' else '') + '<|message|>' + text"
    " + ('<|return|>' if role == 'assistant' and loop.last else '<|end|>')",
    "<|start|>assistant",
    roles={"system": "developer"},
)


class Tokenizer(NamedTuple):
    kind: str
    special: str
    """The first begins a text, and the second ends it."""
    plain: str = ""
    """Added tokens that are not marked as special."""


GEMMAS = Tokenizer("GemmaTokenizer", "<bos> <eos> <pad> <unk> <mask> <start_of_turn> <end_of_turn>", "<b>")
LLAMAS = Tokenizer("LlamaTokenizer", "<s> </s> <unk> [INST] [/INST]")
QWENS = Tokenizer("Qwen2Tokenizer", "<|endoftext|> <|im_end|> <|im_start|>", "<think> </think>")
LFMS = Tokenizer("Qwen2Tokenizer", "<|startoftext|> <|im_end|> <|im_start|>")
GPTS = Tokenizer("Qwen2Tokenizer", "<|startoftext|> <|return|> <|start|> <|channel|> <|message|> <|end|>")


class Family(NamedTuple):
    architecture: str
    config: dict
    tokenizer: Tokenizer
    template: str
    end: str
    """Of a reply."""


VOCABULARY = 700
SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
SIZES |= {"vocab_size": VOCABULARY, "num_hidden_layers": 2, "initializer_range": 0.2, "pad_token_id": None, "bos_token_id": 0, "eos_token_id": 1}  # fmt: skip
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 28, "patch_size": 14}  # fmt: skip
WINDOW = 24  # shorter than any prompt
# fmt: off
FAMILIES = {
    "gemma2": Family(
        "Gemma2ForCausalLM",
        SIZES | {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 30.0, "query_pre_attn_scalar": 8, "sliding_window": WINDOW, "cache_implementation": "hybrid", "tie_word_embeddings": False},
        GEMMAS, template(*GEMMA, BOS + NO_SYSTEM, {"assistant": "model"}), "<end_of_turn>",
    ),
    "gemma3": Family(
        "Gemma3ForConditionalGeneration",
        {
            "text_config": SIZES | {"model_type": "gemma3_text", "rope_scaling": {"factor": 8.0, "rope_type": "linear"}, "sliding_window": WINDOW, "sliding_window_pattern": 2},
            "vision_config": VISION | {"model_type": "siglip_vision_model", "vision_use_head": False},
            "mm_tokens_per_image": 4, "image_token_index": VOCABULARY - 1, "initializer_range": 0.2, "tie_word_embeddings": False,
        },
        GEMMAS, template(*GEMMA, BOS + SYSTEM_INTO_USER, {"assistant": "model"}), "<end_of_turn>",
    ),
    "qwen3_5": Family(
        "Qwen3_5ForConditionalGeneration",
        {
            "text_config": SIZES | {
                "model_type": "qwen3_5_text", "layer_types": ["linear_attention", "full_attention"], "linear_conv_kernel_dim": 4,
                "linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 4,
                "rope_parameters": {"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.75, "mrope_section": [1, 1, 1], "mrope_interleaved": True},
            },
            "vision_config": {"depth": 1, "hidden_size": 8, "intermediate_size": 8, "num_heads": 1, "out_hidden_size": 32, "num_position_embeddings": 4},
        },
        QWENS, template(CHATML, ASSISTANT + "<think>\n") + "{% if add_generation_prompt and enable_thinking is false %}{{ '\\n</think>\\n\\n' }}{% endif %}", "<|im_end|>",
    ),
    "lfm2": Family(
        "Lfm2ForCausalLM",
        SIZES | {"full_attn_idxs": [0], "conv_L_cache": 3, "conv_bias": False, "block_ff_dim": 48, "block_multiple_of": 16, "block_auto_adjust_ff_dim": True, "rope_theta": 1e6},
        LFMS, template(CHATML, ASSISTANT, BOS), "<|im_end|>",
    ),
    "mistral": Family("MistralForCausalLM", SIZES | {"sliding_window": None}, LLAMAS, INST, "</s>"),
    "qwen3": Family("Qwen3ForCausalLM", SIZES, QWENS, template(CHATML, ASSISTANT + "<think>\n"), "<|im_end|>"),
    "jamba": Family(
        "JambaForCausalLM",
        SIZES | {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 1, "mamba_d_state": 4, "use_mamba_kernels": False},
        LFMS, template(CHATML, ASSISTANT, BOS), "<|im_end|>",
    ),
    # The back end was not written for the following.
    "gpt_oss": Family(
        "GptOssForCausalLM", SIZES | {"num_local_experts": 2, "num_experts_per_tok": 1, "sliding_window": WINDOW}, GPTS, HARMONY, "<|return|>",
    ),
    "falcon_h1": Family(
        "FalconH1ForCausalLM",
        SIZES | {"mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_head": 8, "mamba_d_state": 8, "mamba_chunk_size": 16, "embedding_multiplier": 5.66},
        LFMS, template(CHATML, ASSISTANT, BOS), "<|im_end|>",
    ),
    "mistral3": Family(
        "Mistral3ForConditionalGeneration",
        {"text_config": SIZES | {"model_type": "mistral", "sliding_window": None}, "vision_config": VISION | {"model_type": "pixtral"}, "image_token_index": VOCABULARY - 1, "tie_word_embeddings": False},
        LLAMAS, INST, "</s>",
    ),
}
# fmt: on


@cache
def pieces(is_bytes):
    """A vocabulary and its merges, from the prompts' own words."""
    texts = [path.read_text(encoding="utf-8") for path in files("dynfact.backends.chat").joinpath("prompts").iterdir()]
    texts = sorted([*texts, "English German user model assistant dog is big. it is old. hund baum ist hoch. Das Haus"])
    if is_bytes:
        learner = tokenizers.ByteLevelBPETokenizer()
        learner.train_from_iterator(texts * 2, 560, show_progress=False)
    else:
        learner = tokenizers.SentencePieceBPETokenizer()
        learner.train_from_iterator(texts * 2, 380, special_tokens=[], show_progress=False)
    model = json.loads(learner.to_str())["model"]
    fallback = [] if is_bytes else [f"<0x{byte:02X}>" for byte in range(256)]
    return [*fallback, *model["vocab"]], list(map(tuple, model["merges"]))


def make_tokenizer(tokenizer, chat_template, **options):
    special, (ordinary, merges) = tokenizer.special.split(), pieces(tokenizer.kind == "Qwen2Tokenizer")
    vocabulary = {piece: number for number, piece in enumerate([*special, *ordinary])}
    names = {"bos_token": special[0], "eos_token": special[1], "extra_special_tokens": special[2:]}
    if tokenizer.kind == "Qwen2Tokenizer":
        names |= {"unk_token": None, "pad_token": special[0]}
    else:
        names |= {"add_bos_token": True}
    made = getattr(transformers, tokenizer.kind)(vocabulary, merges, chat_template=chat_template, **names, **options)
    made.add_tokens(tokenizer.plain.split())
    return made


def save_family(name, folder, family=None):
    """Returns the model, as transformers loads it."""
    family = family or FAMILIES[name]
    config = json.dumps(family.config | {"model_type": name, "architectures": [family.architecture]})
    (folder / "config.json").write_text(config)
    kind = getattr(transformers, family.architecture)
    torch.manual_seed(0)
    kind(transformers.AutoConfig.from_pretrained(folder)).save_pretrained(folder)
    (folder / "config.json").write_text(config)  # with the published keys, which transformers renames
    make_tokenizer(family.tokenizer, family.template).save_pretrained(folder)
    return kind.from_pretrained(folder).eval()
