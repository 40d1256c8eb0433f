"""Running the adapter on corrupted pieces."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor

from dynfact.adaptation.denoising.corruption import Example
from dynfact.decoding.beam import Predictor, Request, beam_search
from dynfact.decoding.rows import banned_ids
from dynfact.decoding.search_settings import SearchSettings
from dynfact.errors import DynfactError
from dynfact.models.adapter import Adapter
from dynfact.models.batch import Batch, Tokens
from dynfact.models.context.base import DocumentModel
from dynfact.models.copies import light_copy
from dynfact.models.ragged import Ragged
from dynfact.models.state import DecoderState

Pieces = Sequence[Sequence[Example]]


def adapter_of(model: DocumentModel) -> Adapter:
    if model.adapter is None:
        raise DynfactError(
            "this model has no adapter to adapt with; train one with: fairseq-train DATA --user-dir dynfact "
            f"--task document_denoising --arch dynfact_{model.config.architecture} --pretrained MODEL "
            "--freeze-translator (see docs/training.md)"
        )
    return model.adapter


def _start(model: DocumentModel, pieces: Pieces) -> tuple[DecoderState, int]:
    """The adapter's state once it has read the pieces, and its start token."""
    adapter = adapter_of(model)
    batch = Batch([[example.source for example in piece] for piece in pieces])
    own = dict(zip(adapter.unshared_names, adapter.unshared, strict=True))
    encoder = light_copy(model, own) if own else model
    source = encoder.source_states(encoder.encode(batch), batch.rows, None)
    omitted = torch.tensor([example.omitted for example in chain(*pieces)], device=model.device)
    one_table = model.config.transformer.share_source_target
    return adapter.start(source, omitted), model.vocabulary.target_start[0] if one_table else model.vocabulary.eos


def reconstruction_logits(model: DocumentModel, pieces: Pieces) -> Tensor:
    """predictions × source vocabulary, for each example's target and then its end marker."""
    adapter, (state, first) = adapter_of(model), _start(model, pieces)
    inputs = Ragged.of_tokens([[first, *example.target] for example in chain(*pieces)], model.device)
    return adapter.logits(model.transformer, adapter.decode(model.transformer, inputs, state).features.values)


@torch.no_grad()
def reconstruct(model: DocumentModel, pieces: Pieces) -> list[Tokens]:
    """The adapter's own greedy answer to each example."""
    adapter, (state, first) = adapter_of(model), _start(model, pieces)

    def next_log_probs(tokens: Ragged, state: DecoderState, _: list[Request]) -> Tensor:
        return (
            adapter.logits(model.transformer, adapter.decode(model.transformer, tokens, state).features.values)
            .float()
            .log_softmax(-1)
        )

    predictor = Predictor(next_log_probs, model.vocabulary.eos, banned_ids(model, model.vocabulary.source))
    requests = [Request([first], min(len(example.source) + 4, model.max_target_tokens)) for example in chain(*pieces)]
    return [found[0].tokens for found in beam_search(predictor, state, requests, SearchSettings(beam=1, min_length=0))]
