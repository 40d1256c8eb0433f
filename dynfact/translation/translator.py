"""The Python API."""

from collections.abc import Sequence
from pathlib import Path

from dynfact.adaptation.settings import Denoising
from dynfact.decoding.settings import SearchSettings
from dynfact.documents.markup import spell
from dynfact.errors import DynfactError
from dynfact.models.loading import default_model, load_model
from dynfact.translation.devices import choose_device, choose_precision
from dynfact.translation.engine import Engine
from dynfact.translation.nmt import TransformerBackend
from dynfact.translation.pipeline import Pipeline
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
        split: bool = True,
        protect: bool = True,
    ) -> None:
        if isinstance(adapt, str) and adapt not in ("off", "denoise"):
            raise DynfactError(f"adapt must be off, denoise or a Denoising, not {adapt}")
        denoising = adapt if isinstance(adapt, Denoising) else Denoising() if adapt == "denoise" else None
        search = SearchSettings(beam=beam, context=context, batch_sentences=batch_size)
        placement = (where := choose_device(device)), choose_precision(precision, where)
        pair = source_lang, target_lang
        engine = Engine(load_model(model or default_model(pair), pair).to(*placement), search, denoising)
        if precision == "int8":
            engine.model.transformer.use_int8(encoder=denoising is None)
        self._pipeline = Pipeline(TransformerBackend(engine), source_lang, target_lang, split, protect)

    def translate(self, document: Sequence[str]) -> Translation:
        """Translate one document, given as its segments: lines, sentences or paragraphs."""
        return self.translate_documents([document])[0]

    def translate_documents(self, documents: Sequence[Sequence[str]]) -> list[Translation]:
        """The same as translating each alone, but faster."""
        if any(isinstance(document, str) for document in documents):
            raise DynfactError("a document is a list of segments, not one string")
        names = [str(number + 1) for number in range(len(documents))]
        results = self._pipeline.translate([[[segment] for segment in document] for document in documents], names)
        return [
            Translation(
                [Segment(s, spell(c.parts), c.flags, c.repairs) for s, c in zip(sources, checked, strict=True)], report
            )
            for sources, (checked, report) in zip(documents, results, strict=True)
        ]
