"""Getting a reply without the reasoning that some models put before it."""

from dynfact.backends.chat.generation import Generator, IsDone, Written
from dynfact.backends.chat.template import ANY_THOUGHT_MARKER, THOUGHT_MARKERS, ChatTemplate, Prompt, open_thought
from dynfact.decoding.monitor import Watch

LONGEST_THOUGHT = 1024  # tokens
_LONGEST_MARKER = 16  # tokens


class Speaker:
    """A conversation's cache, and the replies that follow from it. `positions` is how many tokens a model can hold."""

    def __init__(self, generator: Generator, template: ChatTemplate, positions: int) -> None:
        self._generator, self._template, self._positions = generator, template, positions

    def reply(self, prompt: Prompt, limit: int, is_done: IsDone, watch: Watch | None = None) -> Written:
        """If the prompt or the model opens a thought, this is what follows the thought."""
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
        """One that the request has is being translated."""
        found = ANY_THOUGHT_MARKER.findall(self._template.decode(tokens, with_markers=True))
        return next((marker for marker in found if marker not in prompt.request), "")

    def _thought(self, prompt: list[int], reusable: int, end: str, room: int) -> str:
        """With its end. One that goes on too long is closed, so that there is `room` for a reply all the same."""

        def is_closed(tokens: list[int]) -> bool:
            return end in self._template.decode(tokens[-_LONGEST_MARKER:], with_markers=True)

        limit = min(LONGEST_THOUGHT, self._positions - len(prompt) - room - _LONGEST_MARKER)
        thought = self._generator.generate(prompt, reusable, limit, is_closed).tokens
        return self._template.decode(thought, with_markers=True).partition(end)[0] + end
