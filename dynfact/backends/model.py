"""A model that is loaded once, and shared by any number of translators and threads."""

import platform
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

import torch

from dynfact.backends.chat.backend import ChatBackend
from dynfact.backends.chat.int8 import use_int8
from dynfact.backends.chat.prompting import Chat
from dynfact.backends.protocol import Backend
from dynfact.backends.transformer import TransformerBackend
from dynfact.decoding.settings import Search, SearchSettings
from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair
from dynfact.models.change import Change
from dynfact.models.context.base import DocumentModel
from dynfact.models.devices import choose_device, release_threads
from dynfact.models.importers.stock_vocabulary import for_raw_text
from dynfact.models.linear import adopt_linears
from dynfact.models.loading import default_model, load_model, suggesting_another
from dynfact.models.products import Rounding, multiplies_bf16
from dynfact.models.tuned import Tuned


class Model:
    """A loaded model, which nothing that a translator does changes.

    `name` is what `--model` takes. Without one, the default for the languages is loaded. The precision `auto` is bf16
    on a GPU that has it, and otherwise fp32. `bpe_codes` are the files of `--bpe-codes`.
    """

    share = 0.0
    """How much of a tuning's change `network` has."""

    def __init__(
        self,
        source_lang: str,
        target_lang: str,
        name: str | Path | None = None,
        *,
        device: str = "auto",
        precision: str = "auto",
        bpe_codes: Sequence[str | Path] = (),
    ) -> None:
        self.pair, self._codes = (source_lang, target_lang), bpe_codes
        self.name, self.device = str(name or default_model(self.pair)), device
        self.precision, self._is_precision_given = _resolved(precision, choose_device(device)), precision != "auto"
        self.tuned = Tuned.named(self.name)
        self.network: Any
        """A `DocumentModel`, or a chat model of transformers'."""
        self.subject = Change.read(self.tuned.change).subject if self.tuned.change else None
        """What it was tuned on, if it has a change."""
        self._shares, self._lock = {1.0: self}, Lock()
        with suggesting_another(name, self.pair):
            self._load()
        release_threads()

    def _load(self, share: float = 1.0) -> None:
        device, precision, self.share = self.device, self.precision, share if self.tuned.change else 0.0
        if self.tuned.is_chat_model and self._codes:
            raise DynfactError(f"--bpe-codes is for a stock fairseq model, and {self.name} is a chat model")
        if self.tuned.is_chat_model:
            from dynfact.backends.chat.loading import load_chat_model

            where = choose_device(device)
            dtype = _choose_precision(precision, where)
            self.network, tokenizer = load_chat_model(self.tuned.base, self.tuned.adapters, dtype)
            adopt_linears(self.network.to(where))
            self._chat = Chat(tokenizer, self.pair)
            if precision == "int8":
                use_int8(self.network)
        else:
            name = self.name if self.tuned.change else self.tuned.base
            self.network = load_on_device(name, self.pair, device, precision, shortlist=True, share=share)
            self.network.vocabulary = for_raw_text(self.network.vocabulary, self._codes, self.name)
            self.network.requires_grad_(False)

    def with_share(self, share: float) -> "Model":
        """The model with only this share of its tuning's change. It is loaded when it is first asked for."""
        with self._lock:
            if share not in self._shares:
                (other := copy(self))._load(share)
                self._shares[share] = other
            return self._shares[share]

    def for_target(self, target_lang: str) -> "Model":
        """The same model for another language that it speaks. The two share their weights."""
        other = Model(self.pair[0], target_lang, self.name, device=self.device, precision=self.precision)
        other.network.load_state_dict(self.network.state_dict(), assign=True)
        if isinstance(self.network, DocumentModel):  # with its packed weights
            other.network.transformer = self.network.transformer
        other._is_precision_given = self._is_precision_given
        return other

    def for_small_steps(self) -> "Model":
        """The model to adapt by gradient steps on its own weights, which bf16 would round away."""
        if self._is_precision_given or self.precision == "fp32":
            return self
        return Model(*self.pair, self.name, device=self.device, precision="fp32", bpe_codes=self._codes)

    def search_settings(self, search: Search) -> SearchSettings:
        return replace(batches_for(self.network.device), **search.given)

    def backend(self, search: Search) -> Backend:
        if isinstance(self.network, DocumentModel):
            return TransformerBackend(self.network, self.search_settings(search))
        return ChatBackend(self.network, self._chat, search.context, search.batch_size)


def check_chat_search(search: Search, name: str) -> None:
    """A chat model is decoded greedily."""
    for flag, is_given in [
        ("--beam above 1", (search.beam or 1) > 1),
        ("--beam-margin", search.beam_margin is not None),
    ]:
        if is_given:
            raise DynfactError(f"{flag} is for translation models, and {name} is a chat model")


# Where, and in what precision, a model runs.

_PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16, "int8": torch.float32}
_BYTES_A_BATCH, _MOST_BATCHES = 3 * 2**30, 16


def _resolved(precision: str, device: torch.device) -> str:
    if precision != "auto":
        return precision
    return "bf16" if device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8 else "fp32"


def _choose_precision(name: str, device: torch.device) -> torch.dtype:
    if (name := _resolved(name, device)) not in _PRECISIONS:
        raise DynfactError(f"the precision must be one of auto, {', '.join(_PRECISIONS)}, not {name}")
    if name == "int8" and not (device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")):
        raise DynfactError("int8 runs only on an x86 CPU: on a GPU, use bf16")
    return _PRECISIONS[name]


def batches_for(device: torch.device) -> SearchSettings:
    """A step takes a GPU about as long for hundreds of sentences as for one, so batches grow with its free memory."""
    usual = SearchSettings()
    if device.type != "cuda":
        return usual
    times = min(max(1, torch.cuda.mem_get_info(device)[0] // _BYTES_A_BATCH), _MOST_BATCHES)
    return SearchSettings(batch_tokens=times * usual.batch_tokens, batch_size=times * usual.batch_size)


def load_on_device(
    name: str | Path | None,
    pair: LanguagePair,
    device: str,
    precision: str,
    shortlist: bool = False,
    share: float = 1.0,
) -> DocumentModel:
    """Ready to translate. `shortlist` is as for `Transformer.freeze`, and `share` as for `load_model`."""
    where = choose_device(device)
    dtype = _choose_precision(precision, where)
    name = name or default_model(pair)
    is_download = not Path(Tuned.named(name).base).exists()  # which nobody writes over, as they may a file of their own
    # On a processor only the products are rounded, since the kernels for all the rest take fp32.
    rounding: Rounding | None = "int8" if precision == "int8" else None
    if precision == "bf16" and where.type == "cpu" and multiplies_bf16():
        rounding, dtype = "bf16", torch.float32
    model = load_model(name, pair, mapped=is_download, share=share).to(where, dtype)
    model.transformer.freeze(rounding, shortlist or rounding is not None)
    return model
