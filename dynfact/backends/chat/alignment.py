"""Which part of a source each part of its translation comes from, by a chat model's attention."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from dynfact.backends.chat.attention_tap import tapping
from dynfact.backends.chat.prompting import Chat
from dynfact.backends.chat.reader import run
from dynfact.decoding.attention_alignment import by_character
from dynfact.documents.spans import Span


@torch.no_grad()
def align(network: Any, chat: Chat, source: str, target: str) -> np.ndarray:
    """By the middle layers' attention to the source, from the token before each of the translation's."""
    request = chat.prompt("translate", source=source)
    prompt = chat.tokens([{"role": "user", "content": request}, {"role": "assistant", "content": target}])
    asked = prompt.tokens_before(prompt.reply_start)
    written = len(prompt.tokens) - asked
    source_spread = _spread(prompt.spans[:asked], prompt.request_start + request.rindex(source), len(source))
    target_spread = _spread(prompt.spans[asked:], prompt.reply_start, len(target))
    with tapping() as tap:
        run(network, prompt.tokens, use_cache=False, logits_to_keep=written + 1)
    layers = sorted(tap.seen) if written else []
    weights, in_source = torch.zeros(written, asked), torch.tensor(source_spread.any(0))
    for layer in layers[len(layers) // 3 : 2 * len(layers) // 3 + 1]:
        attention = F.softmax(tap.scores(layer, slice(-written - 1, -1))[..., :asked], -1).cpu()
        weights += (attention * in_source).square().sum(0)  # squared, so that the focused heads decide
    return by_character(weights.numpy(), source_spread, target_spread)


def _spread(spans: list[Span], start: int, length: int) -> np.ndarray:
    """characters × tokens, for the characters from `start`: 1 where a character is in a token."""
    begins, ends = np.array(spans).reshape(-1, 2).T
    places = np.arange(start, start + length)[:, None]
    return ((begins <= places) & (places < ends)).astype(np.float32)
