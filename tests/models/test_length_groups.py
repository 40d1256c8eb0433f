"""Attention in groups of like length against attention over the padded batch."""

import random

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from dynfact.models.attention import Attention, mask_to_bias
from dynfact.models.length_groups import length_groups
from dynfact.models.ragged import Ragged

WIDTH, HEADS = 8, 2


def sentences(rng, shortest=1, pad_left=False):
    lengths = [rng.choice([shortest, 3, 5, 20, rng.randint(1, 90)]) for _ in range(40)]
    return Ragged.of_lengths(torch.randn(sum(lengths), WIDTH, requires_grad=True), lengths, pad_left)


def derivatives(compute, inputs):
    with sdpa_kernel(SDPBackend.MATH):
        value = compute()
        first = torch.autograd.grad(value.tanh().sum(), inputs, create_graph=True)
        return value, first, torch.autograd.grad(sum(it.square().sum() for it in first), inputs)


@pytest.mark.parametrize("pad_left", [False, True])
@pytest.mark.parametrize("kind", ["own", "other", "other with empty rows"])
@pytest.mark.parametrize("seed", range(3))
def test_values_and_first_and_second_gradients_are_those_of_the_padded_batch(seed, kind, pad_left):
    torch.manual_seed(seed)
    rng, heads = random.Random(seed), Attention(WIDTH, HEADS)
    states, context = sentences(rng, pad_left=pad_left), sentences(rng, int("empty" not in kind), pad_left)
    length = states.mask.shape[1]
    by_position = torch.randn(HEADS, length, length, requires_grad=True)
    assert pad_left or len(length_groups(states.mask, states.mask, 2000)) > 1

    read = states if kind == "own" else context

    def bias():
        return mask_to_bias(read.mask[:, None, None], torch.float32) + (by_position if kind == "own" else 0)

    def grouped():
        if kind != "own":
            return heads(states, heads.memorise(context))
        return heads.attend_to_own(states.like(heads.project(states.values)), bias())

    def padded():
        queries, memory = heads.split_heads(states.like(heads.q_proj(states.values))), heads.memorise(read)
        weights = (queries @ memory.keys.mT * heads.scale + bias()).softmax(-1)
        return heads.out_proj(states.pack((weights @ memory.values).transpose(1, 2).flatten(2)))

    inputs = [states.values, heads.v_proj.weight, by_position if kind == "own" else context.values]
    torch.testing.assert_close(derivatives(grouped, inputs), derivatives(padded, inputs), atol=1e-3, rtol=1e-3)


def test_one_long_sentence_does_not_pad_the_others():
    mask = torch.arange(200) < torch.tensor([5] * 30 + [200] + [6] * 30)[:, None]
    groups = sorted((len(rows), queries, keys) for rows, queries, keys in length_groups(mask, mask, 2000))
    assert groups == [(1, 200, 200), (60, 6, 6)]
