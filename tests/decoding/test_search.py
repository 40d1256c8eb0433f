import math
from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toy import best_hypotheses, random_sentences, tiny_model, word_vocabulary

from dynfact.decoding import rows as searching
from dynfact.decoding.beam import Predictor, beam_search
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.hypotheses import Alphabet, Hypothesis, Request
from dynfact.decoding.rows import find_faults
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import Source, as_sources, cut_sentence
from dynfact.errors import DynfactError
from dynfact.models.batch import Batch, History, pack

SHORT = SearchSettings(beam=3, max_length_a=1, max_length_b=2)


class Plain(Predictor):
    def __init__(self, model, sources, prefixes):
        batch, self.model = Batch([sources]), model
        super().__init__(model.start(model.encode(batch), batch.rows, History()), prefixes)

    def predict(self, tokens):
        return self.model.logits(self.model.decode(tokens, self.state).features.last().values).log_softmax(-1)


@torch.no_grad()
def search(model, sources, prefixes, longest, settings, allowed=range(3, 31)):
    alphabet = Alphabet(1, torch.tensor([index for index in range(31) if index != 1 and index not in allowed]))
    found = beam_search([Plain(model, sources, prefixes)], [Request(longest)] * len(sources), settings, alphabet)
    return [[found.hypothesis(row, rank) for rank in range(count)] for row, count in enumerate(found.counts)]


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_ranks_as_exhaustive_search_does(penalty):
    model, source = tiny_model(), [5, 6, 7]
    everything = [list(words) for length in (1, 2, 3) for words in product((3, 4, 5), repeat=length)]
    scores = score_documents(model, [[source]] * len(everything), everything)
    ranked = sorted(zip(everything, scores, strict=True), key=lambda it: -sum(it[1]) / len(it[1]) ** penalty)
    found = search(
        model,
        [source],
        [[1]],
        3,
        SearchSettings(beam=40, beam_margin=math.inf, length_penalty=penalty),
        (3, 4, 5),
    )[0]
    assert [hypothesis.tokens for hypothesis in found] == [tokens for tokens, _ in ranked]


@pytest.mark.parametrize("blended", [False, True], ids=["absolute", "relative"])
def test_prefixes_of_unequal_length_are_read_as_if_generated(blended):
    model, sources, prefixes = tiny_model(blended=blended), random_sentences(3), [[], [9, 8, 7, 6], [4]]
    found = search(model, sources, [[1, *prefix] for prefix in prefixes], 4, SHORT)
    whole = [prefix + best[0].tokens for prefix, best in zip(prefixes, found, strict=True)]
    for prefix, best, scores in zip(prefixes, found, score_documents(model, [sources], whole), strict=True):
        assert best[0].log_probs == pytest.approx(scores[len(prefix) :], abs=1e-5)


def test_forced_tokens_begin_the_result_and_a_forced_end_ends_it():
    document = [Source([5, 6, 7], forced=[20, 21]), Source([]), Source([8, 9, 10], forced=[22, 1])]
    bests = [found[0] for found in search_documents(tiny_model(), [document], SHORT)]
    assert bests[0].tokens[:2] == [20, 21]
    assert [best.tokens for best in bests[1:]] == [[], [22]]


def test_length_limits_and_the_ban_on_repeats_hold():
    settings = SearchSettings(beam=2, min_length=9, no_repeat_ngram=2)
    for hypothesis in search(tiny_model(), [[5, 6]], [[1]], 12, settings)[0]:
        pairs = list(zip(hypothesis.tokens, hypothesis.tokens[1:], strict=False))
        assert 9 <= len(hypothesis.tokens) <= 12
        assert len(set(pairs)) == len(pairs)
        assert hypothesis.cut_off == (len(hypothesis.tokens) == 12)


@pytest.mark.parametrize(
    ("source", "tokens", "faults"),
    [
        ([5], [6, 7], []),
        ([5], [], ["empty"]),
        ([5], [9, 6, 7, 6, 7, 6, 7, 6, 7], ["loop"]),
        ([5, 4, 5, 4, 5, 4, 5, 4], [6, 7, 6, 7, 6, 7, 6, 7], []),
    ],
)
def test_faults(source, tokens, faults):
    assert find_faults(source, Hypothesis(tokens, [], 0), word_vocabulary().target) == faults


def test_a_failed_translation_is_flagged_and_never_becomes_context(monkeypatch):
    monkeypatch.setattr(searching, "find_faults", lambda source, *_: ["loop"] if source == [5, 6] else [])
    model, second = tiny_model(("concat", {})), [7, 8, 9]
    failed, after_failure = best_hypotheses(model, [[[5, 6], second]], SHORT)
    alone = best_hypotheses(model, [[second]], SHORT)[0]
    after_success = best_hypotheses(model, [[[6, 5], second]], SHORT)[1]
    assert failed.flags == ("loop",)
    assert after_failure.score == pytest.approx(alone.score)
    assert after_success.score != pytest.approx(alone.score)


@pytest.mark.parametrize("variant", [("sentence", {}), ("concat", {"target_context": "draft", "separator": "none"})])
def test_context_without_a_separator_gives_way_when_it_leads_astray(variant, monkeypatch):
    monkeypatch.setattr(searching, "find_faults", lambda *_: [])
    monkeypatch.setattr("dynfact.decoding.search.strays_from_draft", lambda *_: True)
    model, document = tiny_model(variant), random_sentences(3)
    bests, alone = (best_hypotheses(model, [document], SearchSettings(context=it)) for it in (1, 0))
    assert [it.tokens for it in bests] == [it.tokens for it in alone]
    assert [it.repairs for it in bests] == [(), ("without-context",), ("without-context",)]


def test_a_source_window_reaches_over_the_cut_between_pieces():
    document, targets = random_sentences(7), random_sentences(7, seed=1)
    cut, whole = (score_documents(tiny_model(("doct", {}), piece_sentences=n), [document], targets) for n in (2, 30))
    assert sum(cut, []) == pytest.approx(sum(whole, []), abs=1e-5)  # noqa: RUF017


def test_context_narrows_a_trained_window_and_cannot_widen_it():
    model, document, targets = tiny_model(("doct", {})), random_sentences(3), random_sentences(3, seed=1)
    for context in (0, 1, 2):
        visible = slice(2 - context, 3)
        expected = score_documents(model, [document[visible]], targets[visible])[-1]
        assert score_documents(model, [document], targets, context)[-1] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(DynfactError, match="at most 2"):
        score_documents(model, [document], targets, 3)


def test_a_sentence_too_long_for_the_model_is_split_and_says_so():
    (best,) = best_hypotheses(tiny_model(max_positions=16), [[[5, 6, 7] * 20]], SHORT)
    assert "split" in best.repairs
    assert len(best.log_probs) == len(best.tokens) + 1 > 16


@given(st.lists(st.integers(3, 30), max_size=60), st.integers(1, 12))
def test_cutting_a_sentence_loses_nothing(sentence, limit):
    parts = cut_sentence(sentence, limit, word_vocabulary().source)
    assert [token for part in parts for token in part] == sentence
    assert all(0 < len(part) <= limit for part in parts)


@given(st.lists(st.integers(0, 20)), st.integers(1, 30), st.integers(1, 5))
def test_packing_keeps_every_item_within_the_limits(sizes, max_size, max_count):
    runs = pack(sizes, max_size, max_count)
    assert [index for run in runs for index in run] == list(range(len(sizes)))
    assert all(len(run) == 1 or (sum(sizes[i] for i in run) <= max_size and len(run) <= max_count) for run in runs)


@pytest.mark.parametrize("variant", [("sentence", {}), ("doct", {}), ("mcn", {})], ids=lambda own: own[0])
@pytest.mark.parametrize("blended", [False, True], ids=["absolute", "relative"])
def test_scores_stay_right_over_many_stretches_while_sentences_leave(variant, blended, monkeypatch):
    monkeypatch.setattr(searching, "find_faults", lambda *_: [])
    model, documents = tiny_model(variant, blended), [[[5 + length] * length] for length in (2, 3, 9, 5, 12, 7)]
    settings = SearchSettings(beam=4, beam_margin=math.inf, min_length=99, max_length_a=4, max_length_b=1)
    for document, found in zip(
        documents, search_documents(model, list(map(as_sources, documents)), settings), strict=True
    ):
        assert [len(own.tokens) for own in found] == [4 * len(document[0]) + 1] * 4
        forced = score_documents(model, [document] * 4, [own.tokens for own in found])
        assert [own.log_probs for own in found] == [pytest.approx(own, abs=1e-4) for own in forced]


def test_only_the_hypotheses_that_are_read_are_checked(monkeypatch):
    checked = []
    monkeypatch.setattr(searching, "find_faults", lambda _, hypothesis, __: checked.append(hypothesis.tokens) or [])
    (found,) = search_documents(tiny_model(), [[Source([5, 6, 7])]], SHORT)
    assert len(found) == 3
    assert checked == [found[0].tokens]
    assert found[2].tokens == checked[1]
