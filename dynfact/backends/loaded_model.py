"""A model that is loaded once, and shared by any number of translators and threads."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from dynfact.backends.chat.chat_backend import ChatBackend
from dynfact.backends.chat.prompting import Chat
from dynfact.backends.devices import batches_for, choose_precision, load_on_device
from dynfact.backends.protocol import Backend
from dynfact.backends.transformer_backend import TransformerBackend
from dynfact.decoding.search_settings import Search, SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.context.base import DocumentModel
from dynfact.models.device_choice import choose_device
from dynfact.models.linear import adopt_linears
from dynfact.models.loading import default_model, suggesting_another
from dynfact.models.tuned import Tuned


class Model:
    """Nothing that a translator does changes it.

    `name` is what `--model` takes. Without one, the default for the languages is loaded.
    """

    def __init__(
        self,
        source_lang: str,
        target_lang: str,
        name: str | Path | None = None,
        *,
        device: str = "auto",
        precision: str = "fp32",
    ) -> None:
        self.pair = source_lang, target_lang
        self.name, self.device, self.precision = str(name or default_model(self.pair)), device, precision
        self.tuned = Tuned.named(self.name)
        self.network: Any
        """A `DocumentModel`, or a chat model of transformers'."""
        with suggesting_another(name, self.pair):
            self._load()

    def _load(self) -> None:
        device, precision = self.device, self.precision
        if self.tuned.is_chat_model:
            from dynfact.backends.chat.chat_loading import load_chat_model

            where = choose_device(device)
            dtype = choose_precision(precision, where)
            self.network, tokenizer = load_chat_model(self.tuned.base, self.tuned.adapters, dtype)
            adopt_linears(self.network.to(where), int8=precision == "int8")
            self._chat = Chat(tokenizer, self.pair)
        else:
            self.network = load_on_device(self.tuned.base, self.pair, device, precision).requires_grad_(False)
            self.network.transformer.use_shortlist()

    def for_target(self, target_lang: str) -> "Model":
        """The same model for another language that it speaks. The two share their weights."""
        other = Model(self.pair[0], target_lang, self.name, device=self.device, precision=self.precision)
        other.network.load_state_dict(self.network.state_dict(), assign=True)
        return other

    def search_settings(self, search: Search) -> SearchSettings:
        return replace(batches_for(self.network.device), **search.given)

    def backend(self, search: Search) -> Backend:
        if isinstance(self.network, DocumentModel):
            return TransformerBackend(self.network, self.search_settings(search))
        return ChatBackend(self.network, self._chat, search.context)


def check_chat_search(search: Search, name: str) -> None:
    """A chat model is decoded greedily, one sentence at a time."""
    for flag, is_given in [
        ("--beam above 1", (search.beam or 1) > 1),
        ("--beam-margin", search.beam_margin is not None),
        ("--batch-size above 1", (search.batch_size or 1) > 1),
    ]:
        if is_given:
            raise DynfactError(f"{flag} is for translation models, and {name} is a chat model")
