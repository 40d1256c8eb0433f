"""Greedy generation from a chat model, with a lasting cache, AdaDPI's monitor, and no reasoning in the reply."""

from collections.abc import Callable, Collection
from contextlib import nullcontext
from copy import deepcopy
from os.path import commonprefix
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dynfact.backends.chat.attention import Tap, tapping
from dynfact.backends.chat.prompting import ANY_THOUGHT_MARKER, THOUGHT_MARKERS, ChatTemplate, Prompt, open_thought
from dynfact.decoding.monitor import Watch, uncertainty
from dynfact.errors import DynfactError
from dynfact.models.lora import Lora

IsDone = Callable[[list[int]], bool]


class Written(NamedTuple):
    tokens: list[int]
    log_probs: list[float]
    """Of each token, and then of the end marker if there was one."""
    cut_off: bool
    uncertainty: float
    """The highest that a `Watch` saw."""


class Generator:
    def __init__(self, network: Any, ends: Collection[int], lora: Lora | None = None) -> None:
        self._config, self._ends = network.config.get_text_config(), ends
        self._reader = _Reader(network, lora)

    @torch.no_grad()
    def generate(
        self, prompt: list[int], reusable: int, limit: int, is_done: IsDone, watch: Watch | None = None, given: int = 0
    ) -> Written:
        """At most `limit` new tokens. The prompt's last `given` tokens count as the first that were written.

        The cache is reused for at most the first `reusable` tokens.
        """
        try:
            self._reader.keep_start_of(prompt[:reusable])
            with tapping() if watch else nullcontext(Tap()) as tap:
                return self._write(prompt, limit, is_done, watch, tap, given)
        except BaseException:
            self._reader.forget()  # a pass may have stopped between two layers
            raise

    def _write(
        self, prompt: list[int], limit: int, is_done: IsDone, watch: Watch | None, tap: Tap, given: int
    ) -> Written:
        reader, peak = self._reader, 0.0
        unread, tokens = prompt[len(reader.tokens) :], prompt[len(prompt) - given :]
        rows = reader.read(unread, given + 1)
        log_probs = rows[range(given), tokens].tolist()
        for step in range(limit):
            following = (reader.read(unread) if step else rows)[-1]
            if watch:
                score = self._uncertainty(following, watch, tap, len(tokens))
                peak = max(peak, score)
                if watch.pause and watch.pause(score):
                    reader.keep_start_of(reader.tokens[: -len(unread)])
                    following = reader.read((prompt + tokens[given:])[len(reader.tokens) :])[-1]
            best = following.max(0)
            unread = [int(best.indices)]
            log_probs.append(float(best.values))
            if unread[0] in self._ends or is_done(tokens := tokens + unread):
                return Written(tokens, log_probs, False, peak)
        return Written(tokens, log_probs, True, peak)

    def _uncertainty(self, log_probs: Tensor, watch: Watch, tap: Tap, written: int) -> float:
        """Use the attention to the prompt. Where none can be seen, the entropy of the words decides alone."""
        scores = log_probs.new_zeros(1, 2)  # heads × keys
        if tap.seen:
            layer, heads = watch.layer_and_heads(self._config.num_hidden_layers, tap.heads)
            if watch.layer is not None and layer not in tap.seen:
                raise DynfactError(f"layer {layer} has no attention: choose from {', '.join(map(str, tap.seen))}")
            seen = tap.scores(tap.nearest(layer), slice(-1, None))[heads, 0]
            # The first token soaks up idle attention, and would make every head look focused.
            if (end := seen.shape[1] - written) > 2:
                scores = seen[:, 1:end]
        return float(uncertainty(log_probs[None], scores[None], torch.ones_like(scores[:1], dtype=torch.bool)))


# Getting a reply without the reasoning that some models put before it.

LONGEST_THOUGHT = 1024  # tokens
_LONGEST_MARKER = 16  # tokens


class Speaker:
    """A conversation's cache, and the replies that follow from it. `positions` is how many tokens a model can hold."""

    def __init__(self, generator: Generator, template: ChatTemplate, positions: int) -> None:
        self._generator, self._template, self._positions = generator, template, positions

    def reply(self, prompt: Prompt, limit: int, is_done: IsDone, watch: Watch | None = None) -> Written:
        """Generate a reply. If the prompt or the model opens a thought, the reply is what follows the thought."""
        template, reusable = self._template, prompt.tokens_before(prompt.request_start)
        given, text = len(prompt.tokens) - prompt.tokens_before(prompt.reply_start), prompt.text
        if given:
            return self._generator.generate(prompt.tokens, reusable, limit, is_done, watch, given)
        marker = open_thought(text)

        def stops(tokens: list[int]) -> bool:
            return bool(self._marker_in(tokens, prompt)) or is_done(tokens)

        if not marker:
            written = self._generator.generate(prompt.tokens, reusable, limit, stops, watch)
            if not (marker := self._marker_in(written.tokens, prompt)):
                return written
            text += template.decode(written.tokens, with_markers=True).partition(marker)[0] + marker
            reusable = len(prompt.tokens) - 1
        if marker in THOUGHT_MARKERS:  # or it closed a thought that it had not opened
            text += self._thought(template.tokenise(text)[0], reusable, THOUGHT_MARKERS[marker], limit)
        tokens = template.tokenise(text)[0]
        return self._generator.generate(tokens, len(tokens) - 1, limit, is_done, watch)

    def _marker_in(self, tokens: list[int], prompt: Prompt) -> str:
        """Find a marker of reasoning. One that the request has too is being translated, and does not count."""
        found = ANY_THOUGHT_MARKER.findall(self._template.decode(tokens, with_markers=True))
        return next((marker for marker in found if marker not in prompt.request), "")

    def _thought(self, prompt: list[int], reusable: int, end: str, room: int) -> str:
        """Generate a thought up to its end marker. One that is too long is closed, to leave `room` for a reply."""

        def is_closed(tokens: list[int]) -> bool:
            return end in self._template.decode(tokens[-_LONGEST_MARKER:], with_markers=True)

        limit = min(LONGEST_THOUGHT, self._positions - len(prompt) - room - _LONGEST_MARKER)
        thought = self._generator.generate(prompt, reusable, limit, is_closed).tokens
        return self._template.decode(thought, with_markers=True).partition(end)[0] + end


# Giving a chat model tokens, with a cache that lasts from one prompt to the next.


def run(network: Any, tokens: list[int], lora: Lora | None = None, **options: Any) -> Any:
    """One pass. The latent memory of `lora` follows the first token, as offsets from that token's vector.

    The network is given token ids and not vectors, since some families look up more than one vector for each.
    """
    if not (lora and lora.has_latents):
        return network(torch.tensor([tokens], device=network.device), **options)
    latents = lora.latents()

    def add_latents(_: nn.Module, __: object, vectors: Tensor) -> Tensor:
        return vectors + F.pad(latents, (0, 0, 1, len(tokens) - 1)).to(vectors.dtype)

    with network.get_input_embeddings().register_forward_hook(add_latents):  # on the document's own light copy
        return run(network, tokens[:1] * len(latents) + tokens, **options)


class _Reader:
    """The tokens that a network has read, in whichever of transformers' caches it makes for itself."""

    def __init__(self, network: Any, lora: Lora | None = None) -> None:
        self._network, self._lora = network, lora
        # Given several tokens, transformers starts a Mamba 1 layer from nothing, and not from its cached state.
        self._can_go_on = not any(hasattr(module, "dt_proj") for module in network.modules())
        self.forget()

    def forget(self) -> None:
        self.tokens: list[int] = []
        self._cache: Any = None
        self._saved: tuple[int, Any] = 0, None
        self._resets = self._lora.resets if self._lora else 0

    def read(self, tokens: list[int], rows: int = 1) -> Tensor:
        """rows × vocabulary: the log-probabilities of what follows each of the last tokens."""
        lora = None if self.tokens else self._lora
        output = run(self._network, tokens, lora, cache=self._cache, use_cache=True, logits_to_keep=rows)
        self._cache = output.get("cache")
        if not hasattr(self._cache, "layers"):
            family = self._network.config.model_type
            raise DynfactError(f"{family} models are not supported: they keep their state outside transformers' cache")
        self.tokens += tokens
        return output.logits[0, -rows:].float().log_softmax(-1)

    def keep_start_of(self, tokens: list[int]) -> None:
        """Go back to the last token that agrees with these. An update leaves the cache as it is (AdaDPI A.1.2)."""
        length = len(commonprefix([self.tokens, tokens]))  # noqa: RUF071
        if not (length and self._can_go_on) or (self._lora and self._lora.resets != self._resets):
            self.forget()
        elif length < len(self.tokens):
            self._go_back_to(length)

    def _go_back_to(self, length: int) -> None:
        from transformers.cache_utils import DynamicLayer  # slow to import, and only a chat model needs it

        if all(type(layer) is DynamicLayer for layer in self._cache.layers):
            self._cache.crop(length - len(self.tokens))
            del self.tokens[length:]
            return
        # A recurrent state or a sliding window cannot give tokens back. So read on from a copy of an earlier
        # cache, and save this one, since the next prompt is likely to agree at least this far.
        start, self._cache = self._saved if self._saved[0] <= length else (0, None)
        self.tokens, unread = self.tokens[:start], self.tokens[start:length]
        if unread:
            self.read(unread)
        self._saved = length, deepcopy(self._cache)
