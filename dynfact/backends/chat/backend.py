"""A chat model as a back end: asking for a translation, checking the reply, and aligning it."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import regex
import torch
import torch.nn.functional as F
from torch import Tensor

from dynfact.backends.chat.attention import tapping
from dynfact.backends.chat.generation import Generator, IsDone, Question, Speaker, Written
from dynfact.backends.chat.prompting import ANY_THOUGHT_MARKER, Chat, Prompt
from dynfact.backends.chat.reading import run
from dynfact.backends.protocol import Backend, Candidate, Lesson, Passage, Query, Settled
from dynfact.checks.untranslated import is_untranslated
from dynfact.decoding.attention import by_character
from dynfact.decoding.monitor import Watch
from dynfact.decoding.rows import loops, most_repeats
from dynfact.decoding.settings import Progress, no_progress
from dynfact.languages import LANGUAGES, language_of
from dynfact.languages.codes import LanguagePair, language_name, primary_language
from dynfact.models.copies import light_copy
from dynfact.models.devices import without_cudnn_attention
from dynfact.models.lora import Lora
from dynfact.text.spans import Span
from dynfact.text.words import is_in_source_language

_DEFAULT_CONTEXT = 3
_TOKENS_A_ROW = 1024  # a prompt with its context and its reply, and some to spare


def default_batch_size(network: Any) -> int:
    """As many rows as have room for their caches: in half a GPU's free memory, or else in half the weights' size."""
    config = network.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    head_width = getattr(config, "head_dim", None) or config.hidden_size // heads
    width = 2 * (getattr(config, "num_key_value_heads", None) or heads) * head_width
    row = _TOKENS_A_ROW * config.num_hidden_layers * width * network.dtype.itemsize
    if network.device.type == "cuda":
        room, most = torch.cuda.mem_get_info(network.device)[0] // 2, 64
    else:
        room, most = max(2**30, sum(weight.nbytes for weight in network.parameters()) // 2), 16
    return min(max(1, room // row), most)


class ChatBackend(Backend):
    """It keeps key-value caches from one sentence to the next, so threads take their own, by `for_document`."""

    drafts_together = False

    def __init__(
        self,
        network: Any,
        chat: Chat,
        context: int | None = None,
        batch_size: int | None = None,
        lora: Lora | None = None,
    ) -> None:
        self.network, self.chat, self._lora = network, chat, lora
        self.batch_sentences = batch_size or default_batch_size(network)
        self.context = _DEFAULT_CONTEXT if context is None else context
        self.width = network.get_input_embeddings().embedding_dim
        # A model that is recurrent throughout has no limit.
        self._positions = getattr(network.config.get_text_config(), "max_position_embeddings", sys.maxsize)
        listed = network.generation_config.eos_token_id
        ends = {*chat.ends, *(listed if isinstance(listed, list) else [listed])}
        # Other prompts have a cache of their own, so that they do not push the documents' out.
        self._translator = Speaker(Generator(network, ends, lora), chat, self._positions, self.batch_sentences)
        self._helper = Speaker(Generator(network, ends, lora), chat, self._positions, self.batch_sentences)

    def for_document(self, lora: Lora | None = None) -> "ChatBackend":
        network = light_copy(self.network)
        if lora:
            lora.attach_to(network)
        # What AdaDPI observes of a layer, and what it leaves in a cache, belongs to one conversation.
        return ChatBackend(network, self.chat, self.context, 1 if lora else self.batch_sentences, lora)

    def unreadable(self, text: str) -> list[tuple[int, int]]:
        """A tokenizer of bytes reads everything."""
        return []

    def context_start(self, index: int) -> int:
        """From N to 2N − 1 sentences: a window that slid at every sentence would leave no cache to reuse."""
        return max(0, (index // self.context - 1) * self.context) if self.context else index

    def reads_translations(self, source: str) -> bool:
        return True

    def stands_alone(self, source: str) -> bool:
        return not self.context

    def draft(
        self, passages: Sequence[Passage], watch: Watch | None = None, progress: Progress = no_progress
    ) -> list[list[Candidate]]:
        """A malformed reply is asked for again, more sternly and without context."""
        asked = [
            (query, [it for it in passage[:place] if isinstance(it, Settled)])
            for passage in passages
            for place, query in enumerate(passage)
            if isinstance(query, Query)
        ]
        replies = self._translator.replies([self._question(*it, watch) for it in asked], progress)
        found = [self._candidate(*it, reply) for it, reply in zip(asked, replies, strict=True)]
        failed = {number: query for number, (query, _) in enumerate(asked) if found[number].flags and not query.prefix}
        replies = self._helper.replies(list(map(self._sterner_question, failed.values())))
        for (number, query), reply in zip(failed.items(), replies, strict=True):
            first, second = found[number], self._candidate(query, (), reply)
            if not second.flags or self.chat.thought_end:  # the first reply of one that thinks may be reasoning
                found[number] = replace(second, repairs=("retried", *second.repairs), uncertainty=first.uncertainty)
        return [[candidate] for candidate in found]

    def _question(self, query: Query, context: Sequence[Settled], watch: Watch | None) -> Question:
        limit, is_done = self._stops(query)
        return Question(self._prompt(query, context, limit), limit, is_done, watch)

    def _sterner_question(self, query: Query) -> Question:
        """A model that always thinks may do so only now, since it takes many times as long."""
        messages = self.chat.messages(replace(query, summary="", examples=()), (), "insist")
        prompt = self.chat.thinking_tokens(messages) if self.chat.thought_end else self.chat.tokens(messages)
        return Question(prompt, *self._stops(query))

    def _stops(self, query: Query) -> tuple[int, IsDone]:
        """The most tokens that a translation may have, and what ends it sooner."""
        length = len(self.chat.encode(query.source))

        def is_done(tokens: list[int]) -> bool:
            line, _, rest = self.chat.decode(tokens).strip().partition("\n")
            has_second_line = bool(rest.strip()) and not line.rstrip().endswith(":")
            return has_second_line or most_repeats(tokens[-96:]) >= 8 + length

        return 3 * length + 24, is_done

    def _candidate(self, query: Query, context: Sequence[Settled], written: Written) -> Candidate:
        candidate = read_reply(self.chat.decode(written.tokens), query, context, self.chat.pair)
        flags = list(candidate.flags)
        if written.cut_off:
            flags.append("cut-off")
        if loops(self.chat.encode(query.source), written.tokens):
            flags.append("loop")
        first = self._tokens_before(candidate.text, written)
        pieces = tuple(self.chat.decode([token]) for token in written.tokens[first:]) if query.hints else ()
        candidate = replace(candidate, log_probs=tuple(written.log_probs[first:]), pieces=pieces)
        return replace(candidate, flags=tuple(flags), uncertainty=written.uncertainty)

    def _tokens_before(self, translation: str, written: Written) -> int:
        """Count the tokens that belong to a preamble, or to blank lines."""
        start, count = self.chat.decode(written.tokens).rfind(translation), 0
        while count < len(written.tokens) and len(self.chat.decode(written.tokens[: count + 1])) <= start:
            count += 1
        return count

    def _prompt(self, query: Query, context: Sequence[Settled], room: int) -> Prompt:
        """Context, and then examples, give way until the reply fits."""
        prompt = self.chat.tokens(self.chat.messages(query, context))
        is_too_long = len(prompt.tokens) + room > self._positions
        if is_too_long and context:
            return self._prompt(query, context[1:], room)
        if is_too_long and query.examples:
            return self._prompt(replace(query, examples=query.examples[1:]), context, room)
        return prompt

    def ask(self, prompt: str, limit: int, **values: str) -> str:
        """The reply, of at most `limit` tokens, to the prompt of that name."""
        asked = self.chat.tokens([{"role": "user", "content": self.chat.prompt(prompt, **values)}])
        if len(asked.tokens) + limit > self._positions:
            return ""
        (reply,) = self._helper.replies([Question(asked, limit, lambda written: False)])
        return self.chat.decode(reply.tokens).strip()

    @without_cudnn_attention()
    def losses(self, lessons: Sequence[Lesson]) -> Tensor:
        losses = []
        for query, translation, context in lessons:
            prompt = self._prompt(replace(query, prefix=translation), context, 1)
            target = [*prompt.tokens[prompt.tokens_before(prompt.reply_start) :], self.chat.ends[0]]
            output = run(self.network, prompt.tokens, self._lora, use_cache=False, logits_to_keep=len(target))
            logits = output.logits[0, -len(target) :].float()
            losses.append(F.cross_entropy(logits, torch.tensor(target, device=logits.device), reduction="sum"))
        return torch.stack(losses)

    def align(self, source: str, target: str) -> np.ndarray:
        return align(self.network, self.chat, source, target)


# Making a translation of a chat model's reply, or saying what is wrong with it.

_ABOUT_TRANSLATING = [language.translation_stem for language in LANGUAGES.values() if language.translation_stem]
_CHATTER = r"(sure|certainly|of course|okay|here is|here's|i'm sorry|i am sorry|i cannot|i can't|as an ai)\b"
_LONG_ENOUGH_TO_RECOGNISE = 15  # characters


def read_reply(reply: str, query: Query, context: Sequence[Settled], pair: LanguagePair) -> Candidate:
    source, lines = query.source, [line.strip() for line in reply.splitlines() if line.strip()]
    text = " ".join(lines)
    repairs: tuple[str, ...] = ()
    if not query.prefix and (start := _end_of_preamble(text, source, pair[1])):
        text, repairs = text[start:], ("preamble",)
        lines = lines[1:] if lines[0].endswith((":", "：")) else lines
    if len(text) > 2 and text[0] in '"“„«' and text[-1] in '"”“»' and not regex.search('["“”„«»「」]', source):
        text = text[1:-1].strip()
    ratio = (len(text.encode()) + 15) / (len(source.encode()) + 15)
    repeats_context = any(
        len(translation) > _LONG_ENOUGH_TO_RECOGNISE and translation in text and earlier not in source
        for earlier, translation in context
        if translation is not None
    )
    is_answer = source.endswith(("?", "？")) and not regex.search("[?？؟;か]", text)
    faults = {
        "empty": not text,
        "malformed": len(lines) > 1 or ratio > 2 or repeats_context or is_answer or _is_comment(text, source, pair),
        "short": bool(text) and ratio < 0.45,
        "untranslated": is_in_source_language(text, pair) or is_untranslated(source, text, pair),
    }
    return Candidate(text, tuple(name for name, is_fault in faults.items() if is_fault), repairs)


def _is_comment(text: str, source: str, pair: LanguagePair) -> bool:
    """Reasoning has markers that the source lacks, and a refusal speaks of translating where the source does not."""
    if any(marker not in source for marker in ANY_THOUGHT_MARKER.findall(text)):
        return True
    theirs, ours = (language_of(tag).translation_stem for tag in pair)
    return bool(theirs and ours and regex.search(f"(?i){ours}", text) and not regex.search(f"(?i){theirs}", source))


def _end_of_preamble(text: str, source: str, target_lang: str) -> int:
    """A preamble ends in a colon that the source does not have."""
    names = (regex.escape(language_name(primary_language(target_lang), spoken)) for spoken in ("en", target_lang))
    label = "|".join([*_ABOUT_TRANSLATING, *names])
    preamble = regex.match(rf"(?i)(?:{_CHATTER}|[^:：]{{0,60}}?(?:{label}))[^:：]{{0,200}}[:：]\s*(?=\S)", text)
    has_extra_colon = len(regex.findall("[:：]", text)) > len(regex.findall("[:：]", source))
    return preamble.end() if preamble and has_extra_colon else 0


# Which part of a source each part of its translation comes from, by a chat model's attention.


@torch.no_grad()
@without_cudnn_attention()
def align(network: Any, chat: Chat, source: str, target: str) -> np.ndarray:
    """Align by the middle layers' attention to the source, from the token before each of the translation's."""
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
