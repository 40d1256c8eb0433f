"""The search of stock `fairseq-generate` over transformers' T5, since fairseq's own Transformer cannot hold T5."""

from collections.abc import Callable

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder, FairseqEncoderDecoderModel, FairseqIncrementalDecoder
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor, nn


class Encoder(FairseqEncoder):
    def __init__(self, t5: nn.Module, dictionary: Dictionary) -> None:
        super().__init__(dictionary)
        self.stack = t5.encoder

    def forward(self, src_tokens: Tensor, src_lengths: Tensor) -> tuple[Tensor, Tensor]:
        mask = src_tokens != self.dictionary.pad()
        return self.stack(src_tokens, attention_mask=mask).last_hidden_state, mask

    def reorder_encoder_out(self, encoder_out: tuple[Tensor, Tensor], new_order: Tensor) -> tuple[Tensor, Tensor]:
        return encoder_out[0][new_order], encoder_out[1][new_order]


class Decoder(FairseqIncrementalDecoder):
    def __init__(self, t5: nn.Module, dictionary: Dictionary) -> None:
        super().__init__(dictionary)
        self.t5 = t5

    def forward(self, tokens: Tensor, encoder_out: tuple[Tensor, Tensor], incremental_state: dict) -> tuple:
        found = self.t5(
            encoder_outputs=encoder_out[:1],
            attention_mask=encoder_out[1],
            decoder_input_ids=tokens[:, -1:],
            past_key_values=incremental_state.get("cache"),
        )
        incremental_state["cache"] = found.past_key_values
        return found.logits, None

    def reorder_incremental_state(self, incremental_state: dict, new_order: Tensor) -> None:
        cache = incremental_state["cache"]
        cache.self_attention_cache.reorder_cache(new_order)
        # As in fairseq's own decoder, the source's keys move only when sentences leave the batch.
        if len(new_order) != len(cache.cross_attention_cache.layers[0].keys):
            cache.cross_attention_cache.reorder_cache(new_order)


def stock_search(t5: nn.Module, beam: int, max_tokens: int) -> Callable[..., list[Tensor]]:
    dictionary = Dictionary()
    for index in range(len(dictionary), t5.config.vocab_size):
        dictionary.add_symbol(str(index))
    dictionary.pad_index, dictionary.eos_index, dictionary.unk_index = t5.config.pad_token_id, t5.config.eos_token_id, 2
    model = FairseqEncoderDecoderModel(Encoder(t5, dictionary), Decoder(t5, dictionary))
    generator = SequenceGenerator([model], dictionary, beam_size=beam, max_len_b=max_tokens)

    @torch.no_grad()
    def generate(input_ids: Tensor, attention_mask: Tensor) -> list[Tensor]:
        sample = {"net_input": {"src_tokens": input_ids, "src_lengths": attention_mask.sum(1)}}
        return [it[0]["tokens"] for it in generator.generate([model], sample, bos_token=dictionary.pad())]

    return generate
