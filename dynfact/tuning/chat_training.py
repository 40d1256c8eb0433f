"""SFT, GRPO, DAPO and DPO of a chat model's LoRA weights (appendix A.7), through trl."""

import math
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from sacrebleu.metrics import CHRF
from torch import Tensor
from transformers import TrainerCallback

from dynfact.backends.chat.loading import load_chat_model
from dynfact.backends.chat.prompting import Chat
from dynfact.backends.protocol import Query
from dynfact.errors import DynfactError
from dynfact.metrics.comet import comet
from dynfact.metrics.settings import Scoring
from dynfact.models.devices import choose_device, showing_only
from dynfact.models.linear import adopt_linears
from dynfact.models.lora import QUERIES_AND_VALUES
from dynfact.models.tuned import Tuned
from dynfact.terms.glossary import Glossary, Term
from dynfact.terms.occurrences import count_term
from dynfact.tuning.examples import Example, perturbed
from dynfact.tuning.settings import Tuning

# DAPO (Yu et al. 2025) clips higher than GRPO, averages over tokens, has no KL term and ignores cut-off samples.
# Its samples serve two steps, since the clip cannot act until the policy differs from the one that drew them.
POLICY = {
    "grpo": {"loss_type": "grpo", "beta": 0.04},
    "dapo": {
        "loss_type": "dapo",
        "beta": 0.0,
        "epsilon_high": 0.28,
        "mask_truncated_completions": True,
        "num_iterations": 2,
        "disable_dropout": True,
    },
}


def reward(quality: float, translation: str, terms: Sequence[Sequence[str]], language: str, weight: float) -> float:
    """Equation 14. The constraint is met if every term has one of its targets."""
    is_met = all(count_term(Term("", tuple(targets)), translation, language, "inflected") for targets in terms)
    return quality + weight * is_met


def qualities(
    sources: list[str], translations: list[str], references: list[str], tuning: Tuning, device: str
) -> list[float]:
    """COMET or chrF of each translation, from 0 to 1."""
    if tuning.reward == "chrf":
        return [
            CHRF().sentence_score(own, [reference]).score / 100
            for own, reference in zip(translations, references, strict=True)
        ]
    scoring = Scoring(comet_model=tuning.comet_model or Scoring.comet_model, device=device)
    return comet(sources, translations, references, scoring)


class _KeepingTheBest(TrainerCallback):
    """Measures the objective every few steps and at the last, and ends training with the best of those weights."""

    def __init__(self, objective: Callable[[], float], every: int, sign: int) -> None:
        self._objective, self._every, self._sign = objective, every, sign
        self._best, self._weights = -math.inf, dict[str, Tensor]()

    def on_step_end(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        if state.global_step % self._every and not control.should_training_stop:
            return
        with torch.random.fork_rng():  # measuring sets the seed, and training must not draw the same samples again
            value = self._sign * self._objective()
        if value > self._best:
            self._best = value
            self._weights = {name: own.detach().clone() for name, own in model.named_parameters() if own.requires_grad}

    def on_train_end(self, args: Any, state: Any, control: Any, model: Any = None, **_: Any) -> None:
        model.load_state_dict(self._weights, strict=False)


def _rows(
    examples: Sequence[Example], count: int, chat: Chat, glossary: Glossary, tuning: Tuning
) -> list[dict[str, Any]]:
    """Prompts are given as text, so that they are the very ones that translation uses."""
    random, rows = Random(tuning.seed), []
    space = " " if chat.reply_opening.endswith(" ") else ""
    for example in examples:
        if chat.has_marker(repr((example.context, example.source, example.reference))):
            continue  # trl would read it as the template's own
        row: dict[str, Any] = {"prompt": chat.tokens(chat.messages(Query(example.source), example.context)).text}
        if tuning.method == "sft":
            rows.append(row | {"completion": space + example.reference})
        elif tuning.method == "dpo" and (wrong := perturbed(example, glossary, random)):
            rows.append(row | {"chosen": space + example.reference, "rejected": space + wrong})
        elif tuning.method in POLICY and example.terms:
            terms = [list(it.targets) for it in example.terms]
            rows.append(row | {"source": example.source, "reference": example.reference, "terms": terms})
        if len(rows) == count:
            break
    if len(rows) * tuning.generations < tuning.batch_size or not rows:
        raise DynfactError(
            f"too few sentences suit {tuning.method}: give more data, a --glossary or a higher --max-words"
        )
    return rows


def align(
    model: Tuned,
    splits: tuple[Sequence[Example], Sequence[Example]],
    glossary: Glossary,
    tuning: Tuning,
    device: str,
    precision: str,
    folder: Path,
) -> tuple[Tuned, float, float]:
    """The model with one more adapter, and the held-out objective before and after."""
    if device in ("auto", "cuda") and torch.cuda.device_count() > 1:
        device = "cuda:0"  # or trl would give each GPU a whole batch
    if environment := showing_only(device):  # trl takes no device, and this counts only before CUDA has started
        os.environ.update(environment)
        device = "cuda"
    try:
        import datasets
        import peft
        import trl

        from dynfact.tuning.dapo import DAPOTrainer
    except ImportError as error:
        raise DynfactError(f"{tuning.method} needs the tune extra: pip install accelerate peft trl") from error
    if not model.is_chat_model:
        raise DynfactError(f"{tuning.method} is for chat models: tune {model.base} with sft")
    datasets.disable_progress_bars()
    on_cpu = choose_device(device).type == "cpu"
    network, tokenizer = load_chat_model(model.base, model.adapters, torch.float32)
    adopt_linears(network)
    pair = glossary.source_lang, glossary.target_lang
    chat = Chat(tokenizer, pair)
    counts = [tuning.steps * tuning.batch_size, tuning.held_out]
    train, valid = (
        datasets.Dataset.from_list(_rows(*it, chat, glossary, tuning)) for it in zip(splits, counts, strict=True)
    )

    # The prompts have their own first token, and trl ends each reply with `eos_token`.
    tokenizer.backend_tokenizer.post_processor = None
    tokenizer.eos_token = tokenizer.convert_ids_to_tokens(chat.ends[0])

    def quality_and_terms(
        completions: list[str], source: list[str], reference: list[str], terms: list, **_: object
    ) -> list[float]:
        quality = qualities(source, completions, reference, tuning, "cpu" if on_cpu else "cuda")
        each = zip(quality, completions, terms, strict=True)
        return [reward(*it, glossary.target_lang, tuning.constraint_weight) for it in each]

    kind, extras, at_once = tuning.method.upper(), {}, tuning.pass_size or tuning.batch_size
    options: dict[str, Any] = {"max_length": None}  # or trl would cut the reply off a long context
    if tuning.method in POLICY:
        longest = max(len(chat.encode(it)) for it in train["reference"])
        kind, extras = "GRPO", {"reward_funcs": quality_and_terms}
        options = POLICY[tuning.method] | {"num_generations": tuning.generations, "max_completion_length": longest + 8}
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        config = getattr(trl, f"{kind}Config")(
            output_dir=scratch,
            max_steps=tuning.steps,
            per_device_train_batch_size=at_once,
            gradient_accumulation_steps=tuning.batch_size // at_once,
            per_device_eval_batch_size=math.lcm(at_once, tuning.generations) if kind == "GRPO" else at_once,
            learning_rate=tuning.rate,
            lr_scheduler_type="cosine",
            warmup_steps=tuning.steps // 10,
            seed=tuning.seed,
            use_cpu=on_cpu,
            bf16=precision == "bf16",
            fp16=precision == "fp16",
            gradient_checkpointing=not on_cpu,
            save_strategy="no",
            report_to="none",
            **options,
        )
        torch.manual_seed(tuning.seed)
        layers = rf".*\.({QUERIES_AND_VALUES})"
        lora = peft.LoraConfig(r=16, lora_alpha=32, lora_dropout=0.1, target_modules=layers, task_type="CAUSAL_LM")
        trainer_class = DAPOTrainer if tuning.method == "dapo" else getattr(trl, f"{kind}Trainer")
        trainer = trainer_class(
            network,
            args=config,
            train_dataset=train,
            eval_dataset=valid,
            processing_class=tokenizer,
            peft_config=lora,
            **extras,
        )

        def objective() -> float:
            torch.manual_seed(tuning.seed)
            trainer.evaluate()
            return trainer.state.log_history[-1]["eval_reward" if kind == "GRPO" else "eval_loss"]

        before = objective()
        if tuning.validate_every:
            trainer.add_callback(_KeepingTheBest(objective, tuning.validate_every, 1 if kind == "GRPO" else -1))
        trainer.train()
        after = objective()
        trainer.model.save_pretrained(
            adapter := folder / f"adapter-{len(model.adapters) + 1}", save_embedding_layers=False
        )
    # A start that was trained for the weights below no longer fits.
    return replace(model, adapters=[*model.adapters, adapter], start=None, learning={}), before, after
