"""What is peculiar to OPUS-MT: a vocabulary that lacks some of its segmenter's pieces, and stale tables."""

import io

import numpy as np
import pytest
import sentencepiece
import torch
import transformers

from dynfact.backends.protocol import Query
from dynfact.backends.transformer import LIKELY, TransformerBackend, omission_chance
from dynfact.decoding.settings import SearchSettings
from dynfact.models.config import ModelConfig
from dynfact.models.importers import bart
from dynfact.models.vocabulary import SentencePiece, Tokenizer, Vocabulary
from dynfact.models.weights import assemble

# The segmenter also has 崎岖 and 浏, and the vocabulary has not.
PIECES = ["</s>", "<unk>", "<pad>", "▁", "请", "打开", "浏览器", "浏览", "器", "的浏览器", "的", "崎", "岖"]
SIZES = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}


def marian(**settings):
    sizes = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in SIZES.items()}
    ids = {"pad_token_id": 2, "decoder_start_token_id": 2, "eos_token_id": 0}
    config = transformers.MarianConfig(vocab_size=len(PIECES), d_model=8, **sizes, **ids, **settings)
    torch.manual_seed(0)
    return config, transformers.MarianMTModel(config).state_dict()


@pytest.fixture(scope="module")
def backend():
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["请 浏 的 器 崎 岖"]),
        model_writer=(model := io.BytesIO()),
        model_type="char",
        user_defined_symbols=["打开", "浏览器", "崎岖"],
        minloglevel=2,
    )
    tokenizer = Tokenizer("zh", PIECES, [0, 1, 2], 1, SentencePiece.describe(model.getvalue()))
    config, weights = bart.convert(*marian())
    vocabulary = Vocabulary(tokenizer, tokenizer, 2, 0, [], [0], [2])
    return TransformerBackend(assemble(ModelConfig(config), vocabulary, weights, "toy").eval(), SearchSettings())


def test_a_piece_that_the_vocabulary_lacks_is_spelt_out(backend):
    tokenizer = backend.model.vocabulary.source
    assert [PIECES[token] for token in tokenizer.encode("崎岖的")] == ["▁", "崎", "岖", "的"]
    assert backend.unreadable("崎岖的") == []


def test_only_what_the_encoding_loses_is_hidden(backend):
    assert backend.unreadable("请打开浏览器") == []
    assert backend.unreadable("请打开浏览器猫") == [(6, 7)]
    assert backend.unreadable("请浏") == [(1, 2)]


@pytest.mark.parametrize("piece", ["浏览器", "的浏览器"])
def test_a_forbidden_chinese_word_is_avoided_inside_a_clause(backend, piece, monkeypatch):
    bias = torch.zeros(len(PIECES))
    bias[PIECES.index(piece)] = 9
    monkeypatch.setattr(backend.model.transformer.output_bias, "data", bias)
    free, avoiding = backend.draft([[Query("请打开")], [Query("请打开", avoided=("浏览器",))]])
    assert "浏览器" in free[0].text
    assert not any("浏览器" in candidate.text for candidate in avoiding)


def test_tables_are_tied_as_the_configuration_says():
    config, original = marian()
    table, stale = original["model.shared.weight"], torch.ones(len(PIECES), 8)
    others = ("model.shared.weight", "model.encoder.embed_tokens.weight", "lm_head.weight")
    only_the_decoders = {name: weight for name, weight in original.items() if name not in others}
    for weights in (original | {"lm_head.weight": stale}, only_the_decoders):
        ours, converted = bart.convert(config, weights)
        assert ours.share_source_target and ours.share_target_output
        assert torch.equal(converted["transformer.source_embedding"], table)
    config.tie_word_embeddings = False
    _, converted = bart.convert(config, original | {"lm_head.weight": stale})
    assert torch.equal(converted["transformer.output_embedding"], stale)


def test_a_dropped_part_of_a_chinese_clause_is_found(backend):
    tokenizer = backend.model.vocabulary.source
    source = tokenizer.encode("请打开浏览器的浏览器")
    whole = np.eye(len(source))
    assert omission_chance(whole[:3], source, tokenizer) >= LIKELY > omission_chance(whole, source, tokenizer)
