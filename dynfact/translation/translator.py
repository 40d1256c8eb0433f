"""The Python API."""

from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

from dynfact.adaptation.settings import Denoising
from dynfact.decoding.documents import decode_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.loading import default_model, load_model
from dynfact.translation.devices import choose_device, choose_precision
from dynfact.translation.engine import Engine
from dynfact.translation.results import Segment, Translation


class Translator:
    """Loads a model once, and translates documents with it. The arguments are those of `dynfact translate`."""

    def __init__(
        self,
        source_lang: str,
        target_lang: str,
        *,
        model: str | Path | None = None,
        context: int | None = None,
        adapt: str | Denoising = "off",
        beam: int = 5,
        batch_size: int = SearchSettings.batch_sentences,
        device: str = "auto",
        precision: str = "fp32",
    ) -> None:
        if isinstance(adapt, str) and adapt not in ("off", "denoise"):
            raise DynfactError(f"adapt must be off, denoise or a Denoising, not {adapt}")
        denoising = adapt if isinstance(adapt, Denoising) else Denoising() if adapt == "denoise" else None
        search = SearchSettings(beam=beam, context=context, batch_sentences=batch_size)
        placement = choose_device(device), choose_precision(precision)
        pair = source_lang, target_lang
        self._engine = Engine(load_model(model or default_model(pair), pair).to(*placement), search, denoising)

    def translate(self, document: Sequence[str]) -> Translation:
        """Translate one document, given as its segments."""
        return self.translate_documents([document])[0]

    def translate_documents(self, documents: Sequence[Sequence[str]]) -> list[Translation]:
        """The same as translating each alone, but faster."""
        if any(isinstance(document, str) for document in documents):
            raise DynfactError("a document is a list of segments, not one string")
        model = self._engine.model
        tokens = [[model.vocabulary.source.encode(line) for line in document] for document in documents]
        outcomes, reports = self._engine.run(
            tokens,
            range(1, len(tokens) + 1),
            lambda part: decode_documents(model, tokens[part], self._engine.search),
        )
        segments = (
            Segment(source, model.vocabulary.target.decode(outcome.tokens), outcome.flags, outcome.repairs)
            for source, outcome in zip(chain(*documents), outcomes, strict=True)
        )
        return [Translation(list(islice(segments, len(d))), r) for d, r in zip(documents, reports, strict=True)]
