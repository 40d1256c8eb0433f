"""What the search keeps of its attention, what it avoids, and the scoring of variants."""

from dataclasses import replace

import pytest
import torch
from toy import VARIANTS, best_hypotheses, random_sentences, tiny_model, variant_id

from dynfact.decoding.attention import middle_layers, reading_layer, source_attention
from dynfact.decoding.forcing import score_alternatives
from dynfact.decoding.pronouns import Variants, score_variants
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source, with_context
from dynfact.models.batch import Batch, History
from dynfact.models.ragged import Ragged

TRACED = SearchSettings(beam=3, max_length_a=1, max_length_b=3, attention=True)


@torch.no_grad()
def attention_in_one_pass(model, source, target):
    state = model.start(model.encode(Batch([[source]])), [0], History())
    model.decode(Ragged.of_tokens([[*model.vocabulary.target_start, *target]], model.device), state)
    both = [source_attention(state, layers) for layers in ([reading_layer(model)], middle_layers(model))]
    reading, writing = (torch.nn.functional.normalize(model.without_markers(own.T).T, p=1) for own in both)
    return ((reading[1:] + writing[:-1]) / 2).numpy()


def test_each_hypothesis_has_the_attention_of_one_pass_over_it():
    model, sources = tiny_model(), random_sentences(9)
    found = search_documents(model, [[Source(tokens)] for tokens in sources], TRACED)
    for source, hypotheses in zip(sources, found, strict=True):
        for own in hypotheses:
            assert own.attention == pytest.approx(attention_in_one_pass(model, source, own.tokens), abs=1e-4)


@pytest.mark.parametrize("variant", VARIANTS, ids=variant_id)
def test_attention_covers_the_sentence_alone_and_changes_no_translation(variant):
    model, document = tiny_model(variant), random_sentences(4)
    traced, plain = (best_hypotheses(model, [document], replace(TRACED, attention=it)) for it in (True, False))
    assert traced == plain
    assert [own.attention.shape for own in traced] == [
        (len(it.tokens), len(s)) for it, s in zip(plain, document, strict=True)
    ]


@pytest.mark.parametrize("length", [1, 2])
def test_an_avoided_run_of_tokens_is_in_no_hypothesis(length):
    model, source = tiny_model(), [5, 6, 7, 8]
    run = search_documents(model, [[Source(source)]], TRACED)[0][0].tokens[:length]
    for own in search_documents(model, [[Source(source, avoided=[run])]], TRACED)[0]:
        assert all(own.tokens[place : place + length] != run for place in range(len(own.tokens)))


def test_variants_differ_in_score_as_they_do_when_each_is_scored_whole():
    model, (one, two, three, four) = tiny_model(), random_sentences(4)
    asked = [
        Variants(Source(one, is_context=True, translation=[9, 4]), Source(two), [[5, 6, 7], [8, 9, 6, 7], [4, 6, 7]]),
        Variants(Source(three, is_context=True, translation=[7]), Source(four), [[5, 6, 7, 8], [5, 6, 9]]),
    ]
    whole = score_alternatives(model, [own[:2] for own in asked], [own.translations for own in asked], 1)
    for ours, theirs in zip(score_variants(with_context(model, 1), asked), whole, strict=True):
        assert [it - ours[0] for it in ours] == pytest.approx([it - theirs[0] for it in theirs], abs=1e-4)
