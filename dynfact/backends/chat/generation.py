"""Greedy generation from a chat model in batches, with AdaDPI's monitor, and no reasoning in the reply."""

import collections.abc
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from dynfact.backends.chat.attention import Tap, tapping
from dynfact.backends.chat.prompting import ANY_THOUGHT_MARKER, THOUGHT_MARKERS, ChatTemplate, Prompt, open_thought
from dynfact.backends.chat.reading import Reader, Rows
from dynfact.decoding.monitor import Watch, uncertainty
from dynfact.decoding.settings import Progress, no_progress
from dynfact.errors import DynfactError
from dynfact.models.batch import pack
from dynfact.models.devices import in_batches_that_fit, without_cudnn_attention
from dynfact.models.lora import Lora
from dynfact.models.ragged import send

IsDone = Callable[[list[int]], bool]


class Request(NamedTuple):
    prompt: list[int]
    reusable: int
    """A cache is reused for at most this many of the prompt's tokens."""
    limit: int
    """Of new tokens."""
    is_done: IsDone
    watch: Watch | None = None
    given: int = 0
    """This many of the prompt's last tokens count as the first that were written."""


@dataclass
class Written:
    tokens: list[int]
    log_probs: list[float] = field(default_factory=list)
    """Of each token, and then of the end marker if there was one."""
    cut_off: bool = True
    uncertainty: float = 0.0
    """The highest that a `Watch` saw."""


class _Row(NamedTuple):
    request: Request
    reader: Reader
    written: Written


class Generator:
    """It keeps a cache for each row of its largest batch, and gives a prompt the one that begins most like it."""

    def __init__(self, network: Any, ends: Collection[int], lora: Lora | None = None) -> None:
        self._network, self._ends, self._lora = network, ends, lora
        self._config = network.config.get_text_config()
        self._readers: list[Reader] = []
        """Those that have waited longest come first."""

    @torch.no_grad()
    @without_cudnn_attention()
    def generate(self, requests: Sequence[Request]) -> list[Written]:
        """Each prompt is read by itself, so that none is padded. Then the replies are written in one batch."""
        from dynfact.backends.chat.joined_cache import can_join  # it imports transformers

        rows = [
            _Row(request, reader, Written(request.prompt[len(request.prompt) - request.given :]))
            for request, reader in zip(requests, self._readers_for(requests), strict=True)
        ]
        try:
            together = []
            for row in (row for row in rows if row.request.limit > 0):
                row.reader.keep_start_of(row.request.prompt[: row.request.reusable])
                with tapping() if row.request.watch else nullcontext(Tap()) as tap:
                    following = self._read_prompt(row)
                    if row.request.watch or not can_join(row.reader.cache):
                        self._write([row], following, tap)
                    else:
                        together.append((row, following))
            if together:
                self._write([row for row, _ in together], torch.cat([it for _, it in together]), Tap())
        except BaseException:
            for reader in self._readers:  # a pass may have stopped between two layers
                reader.forget()
            raise
        return [row.written for row in rows]

    def _readers_for(self, requests: Sequence[Request]) -> list[Reader]:
        """The best matches are served first, so that a prompt that begins anew does not take another's cache."""
        self._readers += [Reader(self._network, self._lora) for _ in range(len(requests) - len(self._readers))]
        starts = [request.prompt[: request.reusable] for request in requests]
        pairs = product(range(len(requests)), self._readers)
        chosen: dict[int, Reader] = {}
        for number, reader in sorted(pairs, key=lambda pair: -pair[1].in_common(starts[pair[0]])):
            if number not in chosen and reader not in chosen.values():
                chosen[number] = reader
        self._readers.sort(key=lambda reader: reader in chosen.values())
        return [chosen[number] for number in range(len(requests))]

    def _read_prompt(self, row: _Row) -> Tensor:
        """1 × vocabulary: the log-probabilities of the first new token."""
        request, reader, written = row
        log_probs = reader.read(request.prompt[len(reader.tokens) :], request.given + 1)
        if request.given:
            written.log_probs += log_probs.gather(1, send(written.tokens, log_probs.device)[:, None])[:, 0].tolist()
        return log_probs[-1:]

    def _write(self, rows: Sequence[_Row], following: Tensor, tap: Tap) -> None:
        """`following` is rows × vocabulary. A step reads from the device once, and a finished row leaves at once."""
        batch, row_of = Rows([row.reader for row in rows]), {row.reader: row for row in rows}
        while True:
            if watch := rows[0].request.watch:
                following = self._watched(rows[0], following, watch, tap)
            best = following.max(1)
            found = torch.stack([best.values, best.indices.float()], 1).tolist()
            for reader, (log_prob, token) in zip(list(batch.readers), found, strict=True):
                if not self._add(row_of[reader], int(token), log_prob):
                    batch.leave(reader)
            if not batch.readers:
                return
            following = batch.read([row_of[reader].written.tokens[-1] for reader in batch.readers])

    def _add(self, row: _Row, token: int, log_prob: float) -> bool:
        """Returns whether the row goes on."""
        request, _, written = row
        written.log_probs.append(log_prob)
        if token not in self._ends:
            written.tokens.append(token)
        written.cut_off = token not in self._ends and not request.is_done(written.tokens)
        return written.cut_off and len(written.tokens) < request.given + request.limit

    def _watched(self, row: _Row, following: Tensor, watch: Watch, tap: Tap) -> Tensor:
        """Note a step's uncertainty. If that changes the weights, its pass is made again."""
        _, reader, written = row
        score = self._uncertainty(following[0], watch, tap, len(written.tokens))
        written.uncertainty = max(written.uncertainty, score)
        return reader.read_again() if watch.pause and watch.pause(score) else following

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
        mask = torch.ones_like(scores[:1], dtype=torch.bool)
        return float(uncertainty(log_probs[None], scores[None], mask, watch.scaled))


# Getting a reply without the reasoning that some models put before it.

LONGEST_THOUGHT = 1024  # tokens
_LONGEST_MARKER = 16  # tokens

Result = TypeVar("Result")
Steps = collections.abc.Generator[Request, Written, Result]
"""It yields each request that it needs, and is sent what was written, so that many can share their batches."""


class Question(NamedTuple):
    prompt: Prompt
    limit: int
    is_done: IsDone
    watch: Watch | None = None


class Speaker:
    """Conversations' caches, and the replies that follow. `positions` is how many tokens a model can hold."""

    def __init__(self, generator: Generator, template: ChatTemplate, positions: int, batch_size: int) -> None:
        self._generator, self._template, self._positions, self._batch_size = generator, template, positions, batch_size

    def replies(self, questions: Sequence[Question], progress: Progress = no_progress) -> list[Written]:
        """Those of like length share a batch."""
        order = sorted(range(len(questions)), key=lambda number: questions[number].limit)
        batches = [order[run.start : run.stop] for run in pack([1] * len(order), self._batch_size)]
        found: dict[int, Written] = {}
        for _, replies in in_batches_that_fit(lambda batch: self._replies({n: questions[n] for n in batch}), batches):
            found |= replies
            progress(len(replies) / len(questions))
        return [found[number] for number in range(len(questions))]

    def _replies(self, questions: dict[int, Question]) -> dict[int, Written]:
        steps = {number: self._reply(*question) for number, question in questions.items()}
        requests, found = {number: next(steps[number]) for number in steps}, {}
        while requests:
            try:
                answers = self._generator.generate(list(requests.values()))
            except torch.OutOfMemoryError:
                self._batch_size = max(1, len(questions) // 2)  # the next window would not fit either
                raise
            for number, written in zip(list(requests), answers, strict=True):
                try:
                    requests[number] = steps[number].send(written)
                except StopIteration as stop:
                    found[number] = stop.value
                    del requests[number]
        return found

    def _reply(self, prompt: Prompt, limit: int, is_done: IsDone, watch: Watch | None) -> Steps[Written]:
        """If the prompt or the model opens a thought, the reply is what follows the thought."""
        template, reusable = self._template, prompt.tokens_before(prompt.request_start)
        given, text = len(prompt.tokens) - prompt.tokens_before(prompt.reply_start), prompt.text
        if given:
            return (yield Request(prompt.tokens, reusable, limit, is_done, watch, given))
        marker = open_thought(text)

        def stops(tokens: list[int]) -> bool:
            return bool(self._marker_in(tokens, prompt)) or is_done(tokens)

        if not marker:
            written = yield Request(prompt.tokens, reusable, limit, stops, watch)
            if not (marker := self._marker_in(written.tokens, prompt)):
                return written
            text += template.decode(written.tokens, with_markers=True).partition(marker)[0] + marker
            reusable = len(prompt.tokens) - 1
        if marker in THOUGHT_MARKERS:  # or it closed a thought that it had not opened
            text += yield from self._thought(template.tokenise(text)[0], reusable, THOUGHT_MARKERS[marker], limit)
        tokens = template.tokenise(text)[0]
        return (yield Request(tokens, len(tokens) - 1, limit, is_done, watch))

    def _marker_in(self, tokens: list[int], prompt: Prompt) -> str:
        """Find a marker of reasoning. One that the request has too is being translated, and does not count."""
        found = ANY_THOUGHT_MARKER.findall(self._template.decode(tokens, with_markers=True))
        return next((marker for marker in found if marker not in prompt.request), "")

    def _thought(self, prompt: list[int], reusable: int, end: str, room: int) -> Steps[str]:
        """Generate a thought up to its end marker. One that is too long is closed, to leave `room` for a reply."""

        def is_closed(tokens: list[int]) -> bool:
            return end in self._template.decode(tokens[-_LONGEST_MARKER:], with_markers=True)

        limit = min(LONGEST_THOUGHT, self._positions - len(prompt) - room - _LONGEST_MARKER)
        thought = yield Request(prompt, reusable, limit, is_closed)
        return self._template.decode(thought.tokens, with_markers=True).partition(end)[0] + end
