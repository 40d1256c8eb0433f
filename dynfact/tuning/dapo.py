"""DAPO's dynamic sampling (Yu et al. 2025, section 3.2), which trl lacks."""

import sys
from typing import Any

import torch
from torch import Tensor
from trl import GRPOTrainer
from trl.trainer.utils import pad

Batch = dict[str, Tensor]
"""trl's samples, each tensor with a row for each. A sentence's samples are a group of neighbouring rows."""

_MOST_ROUNDS = 10
_TOKEN_COUNT = "num_items_in_batch"


class DAPOTrainer(GRPOTrainer):
    """Samples that all get the same reward teach nothing, so other sentences take their place in the batch."""

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> Batch:
        sample, size = super()._generate_and_score_completions, self.num_generations
        if not self.model.training:
            return sample(inputs)
        wanted, sampled = len(inputs) // size, 0
        groups: list[Batch] = []
        while len(groups) < wanted and sampled < _MOST_ROUNDS * wanted:
            batch = sample(self._other_sentences(wanted) if sampled else inputs)
            groups += filter(_teaches, _split_groups(batch, size))
            sampled += wanted
        self._metrics["train"]["groups_dropped"].append(1 - len(groups) / sampled)
        if groups:
            return _join_groups(groups[:wanted], self.processing_class.pad_token_id)
        print(f"stopping early: the samples of {sampled} sentences in a row were alike or cut off", file=sys.stderr)
        self.control.should_training_stop = True
        return batch

    def _other_sentences(self, count: int) -> list[dict[str, Any]]:
        chosen = torch.randperm(len(self.train_dataset))[:count]
        return [self.train_dataset[index] for index in chosen.repeat_interleave(self.num_generations).tolist()]


def _teaches(group: Batch) -> bool:
    """Tell whether a group's rewards differ. A cut-off sample has an empty mask, and gives no gradient."""
    return bool(group["advantages"].max() > group["advantages"].min() and group["completion_mask"].any())


def _split_groups(batch: Batch, size: int) -> list[Batch]:
    starts = range(0, len(batch["advantages"]), size)
    return [{name: rows[at : at + size] for name, rows in batch.items() if name != _TOKEN_COUNT} for at in starts]


def _join_groups(groups: list[Batch], padding: int) -> Batch:
    """Prompts are padded on the left, and all that is about their completions on the right."""
    batch = {"advantages": torch.cat([group["advantages"] for group in groups])}
    for name in groups[0].keys() - batch.keys():
        rows = [row for group in groups for row in group[name]]
        batch[name] = pad(rows, padding if name.endswith("_ids") else 0, "left" if "prompt" in name else "right")
    return batch | {_TOKEN_COUNT: batch["completion_mask"].sum()}
