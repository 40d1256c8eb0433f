"""Ensembles, sampling and the diverse searches, on tiny models."""

import math
from collections import Counter
from dataclasses import replace

import pytest
import torch
from toy import VARIANTS, random_sentences, tiny_model, variant_id

from dynfact import Denoising
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.decoding import search as searching
from dynfact.decoding.beam import mean_probability
from dynfact.decoding.encoding import Member
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.search import search_documents, search_with_ensemble
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source, as_sources
from dynfact.decoding.strategies import DiverseGroups, DiverseSiblings, Sampling
from dynfact.models.batch import Batch

SHORT = SearchSettings(beam=4, beam_margin=math.inf, max_length_a=0, max_length_b=5)
SOURCE = [5, 6, 7]


@pytest.fixture(autouse=True)
def no_faults(monkeypatch):
    """A random model's translations would all be searched again, and be nobody's context."""
    monkeypatch.setattr("dynfact.decoding.rows.find_faults", lambda *_: [])


def tokens_of(found):
    return [[hypothesis.tokens for hypothesis in hypotheses] for hypotheses in found]


def scores_of(found):
    return [hypothesis.score for hypotheses in found for hypothesis in hypotheses]


def numbered(sentences):
    return [Source(tokens, number=number) for number, tokens in enumerate(sentences)]


@pytest.mark.parametrize("context", [None, 1])
@pytest.mark.parametrize("variant", VARIANTS[:5], ids=variant_id)
def test_an_ensemble_of_a_model_with_itself_is_that_model(variant, context):
    member = Member(tiny_model(variant), [as_sources(random_sentences(3)), as_sources(random_sentences(2, seed=1))])
    alone, twice = (search_with_ensemble([member] * n, replace(SHORT, context=context)) for n in (1, 2))
    assert tokens_of(twice) == tokens_of(alone)
    assert scores_of(twice) == pytest.approx(scores_of(alone), abs=1e-5)


@pytest.mark.parametrize("other", {name: (name, options) for name, options in VARIANTS}.values(), ids=variant_id)
def test_each_member_reads_its_own_context_with_its_own_adapted_weights(other, monkeypatch):
    monkeypatch.setattr("dynfact.decoding.forcing.SearchSettings", lambda: SHORT)  # to score with the same drafts
    documents = [random_sentences(3), random_sentences(2, seed=1)]
    models = [tiny_model(other, blended=True), tiny_model(("concat", {}), adapter=True)]
    changes, _ = Denoiser(models[1], Denoising(lr=2.0, share=0.2, copies=1)).learn(documents[0])
    members = [
        Member(model, [as_sources(document, own) for document in documents])
        for model, own in zip(models, [None, changes], strict=True)
    ]
    bests = [found[0] for found in search_with_ensemble(members, replace(SHORT, beam=2))]
    targets = [best.tokens for best in bests]
    by_model = [score_documents(model, documents, targets) for model in (models[0], changes.applied_to(models[1]))]
    for best, first, second in zip(bests, *by_model, strict=True):
        expected = [math.log((math.exp(one) + math.exp(two)) / 2) for one, two in zip(first, second, strict=True)]
        assert best.log_probs == pytest.approx(expected, abs=1e-4)
        assert mean_probability([torch.tensor(first), torch.tensor(second)]).tolist() == pytest.approx(expected)


def test_an_ensemble_splits_a_sentence_for_its_narrowest_member_and_averages_their_attention():
    models, traced = [tiny_model(), tiny_model(blended=True, max_positions=16)], replace(SHORT, beam=1, attention=True)
    ((best,),) = search_with_ensemble([Member(model, [[Source(SOURCE * 5)]]) for model in models], traced)
    assert best.repairs == ("split",)
    assert best.attention.shape == (len(best.tokens), 15)
    forced = [[Source(SOURCE, forced=[8, 9, 1])]]
    both, first, second = (
        search_with_ensemble([Member(model, forced) for model in some], traced)[0][0].attention
        for some in (models, models[:1], models[1:])
    )
    assert both == pytest.approx((first + second) / 2)


class AsFairseqModel(torch.nn.Module):
    """Translates `SOURCE`, as a model without an encoder."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens):
        features = self.model(Batch([[SOURCE]] * len(tokens)), tokens[:, 1:].tolist())
        return self.model.logits(features).unflatten(0, tokens.shape), None

    def get_normalized_probs(self, output, log_probs, sample):
        return output[0].log_softmax(-1)


def assert_as_in_fairseq(models, ours, name, *arguments):
    from fairseq import search
    from fairseq.sequence_generator import SequenceGenerator

    from dynfact.plugin.datasets import TextDictionary

    dictionary = TextDictionary(models[0].vocabulary.target, models[0].vocabulary)
    theirs = getattr(search, name)(dictionary, *arguments)
    options = {"max_len_b": 5, "unk_penalty": math.inf, "temperature": 0.7, "search_strategy": theirs}
    stock = SequenceGenerator(list(map(AsFairseqModel, models)), dictionary, 6, **options)
    (expected,) = stock.generate(None, {"net_input": {"src_tokens": torch.tensor([SOURCE])}})
    settings = replace(SHORT, beam=6, temperature=0.7, strategy=ours)
    found = search_with_ensemble([Member(model, [[Source(SOURCE)]]) for model in models], settings)
    assert tokens_of(found) == [[own["tokens"][:-1].tolist() for own in expected]]
    assert scores_of(found) == pytest.approx([float(own["score"]) for own in expected], abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("members", [1, 2])
def test_hypotheses_and_scores_are_those_of_fairseqs_own_searches(members):
    models = [tiny_model(), tiny_model(blended=True)][:members]
    assert_as_in_fairseq(models, None, "BeamSearch")
    assert_as_in_fairseq(models, DiverseGroups(2), "DiverseBeamSearch", 2, 0.5)
    assert_as_in_fairseq(models, DiverseSiblings(0.3), "DiverseSiblingsSearch", 0.3)


@pytest.mark.slow
@pytest.mark.parametrize("groups", [2, 3, 6])
def test_diverse_groups_are_fairseqs_also_when_hypotheses_end_at_different_times(groups, monkeypatch):
    model = tiny_model()
    logits, bias = model.logits, torch.randn(31).index_fill(0, torch.tensor(model.vocabulary.eos), 2.5)
    monkeypatch.setattr(model, "logits", lambda features: logits(features) + bias)
    assert_as_in_fairseq([model], DiverseGroups(groups, 1.0), "DiverseBeamSearch", groups, 1.0)


@pytest.mark.parametrize(
    ("strategy", "beam"),
    [(DiverseGroups(1), 4), (DiverseSiblings(0.0), 4), (Sampling(top_k=1), 1), (Sampling(top_p=1e-6), 1)],
)
def test_at_its_limit_a_strategy_is_plain_beam_search(strategy, beam):
    model, documents, plain = tiny_model(("concat", {})), [numbered(random_sentences(6))], replace(SHORT, beam=beam)
    found, expected = (search_documents(model, documents, own) for own in (replace(plain, strategy=strategy), plain))
    assert list(map(list, found)) == list(map(list, expected))


@pytest.mark.parametrize(
    ("sampling", "temperature"), [(Sampling(), 1.0), (Sampling(top_k=3), 1.0), (Sampling(top_p=0.6), 0.5)]
)
@pytest.mark.parametrize("forced", [[], [9]], ids=["first-token", "second-token"])
def test_samples_are_as_frequent_as_they_are_probable(sampling, temperature, forced):
    model = tiny_model()
    with torch.no_grad():
        probs = (model.logits(model(Batch([[SOURCE]]), [forced]))[-1] / temperature).softmax(0)
    probs[:3] = 0  # the end marker comes too early, and the others are never written
    ranked = probs.argsort(descending=True)
    allowed = sampling.top_k or 1 + int((probs[ranked].cumsum(0) < (sampling.top_p or 2)).sum())
    probs[ranked[allowed:]] = 0
    length = len(forced) + 1
    settings = replace(SHORT, beam=50, min_length=9, max_length_b=length, temperature=temperature, strategy=sampling)
    sources = [Source(SOURCE, forced=forced, number=number) for number in range(60)]
    counts = Counter(own.tokens[-1] for found in search_documents(model, [sources], settings) for own in found)
    assert counts.total() == 3000
    for token, share in enumerate((probs / probs.sum()).tolist()):
        assert abs(counts[token] - 3000 * share) <= 4 * math.sqrt(3000 * share * (1 - share))


@pytest.mark.parametrize("strategy", [Sampling(), Sampling(top_k=9, top_p=0.9), DiverseGroups(2), DiverseSiblings(1.0)])
def test_a_sentences_hypotheses_do_not_depend_on_its_batch(strategy):
    model, sources = tiny_model(), numbered(random_sentences(8))
    settings = replace(SHORT, max_length_a=2, strategy=strategy)
    together = tokens_of(search_documents(model, [sources], settings))
    assert together == [tokens_of(search_documents(model, [[source]], settings))[0] for source in sources]
    assert all(len(hypotheses) == 4 for hypotheses in together)


def test_samples_follow_the_seed_and_have_the_models_own_scores():
    model, twice = tiny_model(), [numbered([SOURCE, SOURCE])]
    (first, second), (reseeded, _) = (
        search_documents(model, twice, replace(SHORT, strategy=Sampling(seed, top_k=9))) for seed in (1, 2)
    )
    assert len({tuple(own.tokens) for own in [*first, *second, *reseeded]}) == 12
    for own in first:
        assert own.log_probs == pytest.approx(score_documents(model, [[SOURCE]], [own.tokens])[0], abs=1e-5)


def test_batches_are_rounded_down_to_a_multiple(monkeypatch):
    sizes, search = [], searching.search_and_check
    monkeypatch.setattr(
        searching, "search_and_check", lambda rows, *rest: sizes.append(len(rows[0].wanted)) or search(rows, *rest)
    )
    settings = replace(SHORT, batch_size=10, batch_multiple=4)
    search_documents(tiny_model(), [as_sources(random_sentences(23))], settings)
    assert sizes == [8, 8, 4, 3]
