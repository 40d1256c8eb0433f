"""What every architecture and variant must do, from scratch and on a trained model."""

from dataclasses import replace

import pytest
import torch
from toy import VARIANTS, best_hypotheses, changed, denoise, random_sentences, snapshot, tiny_model, variant_id

from dynfact import Denoising
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.decoding import rows as searching
from dynfact.decoding.forcing import score_documents
from dynfact.decoding.search import search_documents
from dynfact.decoding.settings import SearchSettings
from dynfact.decoding.sources import as_sources
from dynfact.models.batch import Batch
from dynfact.models.context.base import build_model

pytestmark = pytest.mark.parametrize("variant", VARIANTS, ids=variant_id)
either_way = pytest.mark.parametrize("blended", [False, True], ids=["scratch", "blended"])
SHORT = SearchSettings(beam=3, max_length_a=1, max_length_b=2)


@pytest.fixture
def unchecked(monkeypatch):
    """A random model's output fails every check, and so would never become context."""
    monkeypatch.setattr(searching, "find_faults", lambda *args: [])


def features_by_row(model, pieces, targets):
    with torch.no_grad():
        return model(Batch(pieces), targets).split([len(target) + 1 for target in targets])


@either_way
def test_stepwise_decoding_equals_teacher_forcing(variant, blended, unchecked):
    model = tiny_model(variant, blended, piece_sentences=4)
    documents = [random_sentences(6, seed=1), random_sentences(1, seed=2), random_sentences(3, seed=3)]
    # Drafts are searched under the same limits in both.
    settings = replace(SearchSettings(), beam=3) if model.history == "draft" else SHORT
    bests = best_hypotheses(model, documents, settings)
    forced = score_documents(model, documents, [best.tokens for best in bests])
    for best, log_probs in zip(bests, forced, strict=True):
        assert best.log_probs == pytest.approx(log_probs, abs=1e-4)


@either_way
def test_other_documents_and_padding_have_no_influence(variant, blended):
    model = tiny_model(variant, blended)
    piece, targets = random_sentences(4, seed=1), random_sentences(4, seed=2)
    other, other_targets = random_sentences(6, seed=3, longest=20), random_sentences(6, seed=4, longest=20)
    alone = features_by_row(model, [piece], targets)
    between = features_by_row(model, [other, piece, other], other_targets + targets + other_targets)[6:10]
    torch.testing.assert_close(between, alone, atol=1e-4, rtol=0)


def test_batch_size_and_neighbours_do_not_change_a_translation(variant, unchecked):
    model = tiny_model(variant, piece_sentences=3)
    documents = [random_sentences(size, seed=size) for size in (5, 1, 2)]
    together = [best.tokens for best in best_hypotheses(model, documents, SHORT)]
    single = replace(SHORT, batch_size=1)
    assert together == [best.tokens for it in documents for best in best_hypotheses(model, [it], single)]


def expected_reach(variant):
    """The offsets of the other sources, and of the other targets, that a sentence depends on."""
    name, options = variant
    back = {count: set(range(-count, 0)) for count in range(9)}
    whole = back[8] | {1, 2}
    if name == "han":
        return {"encoder": (back[3], set()), "decoder": (back[3], back[3]), "joint": (back[6], back[3])}[
            options["context_side"]
        ]
    if name == "san":
        read = whole if options["san_setting"] == "offline" else back[8]
        return read, read if options["context_side"] == "decoder" else set()
    if name == "concat":
        return back[1], set() if options["target_context"] == "none" else back[1]
    others = {"sentence": set(), "doct": back[2], "qcn": back[3], "gcnmt": whole, "mcn": whole}
    return others[name], back[2] if name == "mcn" else set()  # MCN: one sentence for each decoder layer


@either_way
def test_a_sentence_depends_on_its_window_and_nothing_else(variant, blended):
    model, row = tiny_model(variant, blended), 8
    sources, targets = random_sentences(11, seed=1), random_sentences(11, seed=2)
    plain = features_by_row(model, [sources], targets)[row]

    def matters(side, offset):
        edited = [list(sources), list(targets)]
        edited[side][row + offset] = [3 + (token + 5) % 28 for token in edited[side][row + offset]]
        return not torch.equal(features_by_row(model, [edited[0]], edited[1])[row], plain)

    offsets = [offset for offset in range(-8, 3) if offset]
    found = tuple({offset for offset in offsets if matters(side, offset)} for side in (0, 1))
    expected = expected_reach(variant)
    if variant[1].get("san_attention", "").startswith("sparse"):  # sparsemax may give a sentence no weight
        assert found[0]
        assert found[0] <= expected[0]
        assert found[1] <= expected[1]
    else:
        assert found == expected


@either_way
@pytest.mark.parametrize("piece", [[[5, 6, 7]], [[], [5], []]], ids=["one-sentence", "empty-sentences"])
def test_the_smallest_documents_give_finite_outputs_and_gradients(variant, blended, piece):
    model = tiny_model(variant, blended).train()
    loss = model.logits(model(Batch([piece]), piece)).logsumexp(-1).sum()
    extra = model.extra_loss(Batch([piece]), piece)
    (loss if extra is None else loss + extra).backward()
    gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
    assert loss.isfinite()
    assert gradients
    assert all(gradient.isfinite().all() for gradient in gradients)


def test_on_a_trained_model_context_starts_as_a_no_op(variant):
    if variant[0] == "concat":
        pytest.skip("concatenation changes the input, not the model")
    model = tiny_model(variant, blended=True, opened=False)
    sentence_model = build_model(replace(model.config, architecture="sentence", options={}), model.vocabulary).eval()
    sentence_model.transformer.load_state_dict(model.transformer.state_dict())
    piece, targets = random_sentences(5, seed=1), random_sentences(5, seed=2)
    found, expected = (features_by_row(it, [piece], targets) for it in (model, sentence_model))
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)

    model.logits(model(Batch([piece]), targets)).logsumexp(-1).sum().backward()
    assert all(weight.grad != 0 for name, weight in model.named_parameters() if name.endswith("alpha"))


@either_way
def test_adaptation_changes_only_encoders_and_only_in_a_copy(variant, blended):
    model = tiny_model(variant, blended, adapter=True)
    before = snapshot(model)
    report, adapted = denoise(model, random_sentences(5), copies=2, share=0.1, layers=0)
    moved = changed(before, snapshot(adapted))
    assert report.weights_changed > 0
    assert moved <= model.encoder_parameters().keys()
    assert bool(model.encoder_parameters("context")) == any(name.startswith("encoder_context") for name in moved)
    assert not changed(before, snapshot(model))


def test_documents_adapted_apart_and_searched_together_equal_each_alone(variant, unchecked):
    model = tiny_model(variant, blended=True, adapter=True, piece_sentences=3)
    documents, before = [random_sentences(size, seed=size) for size in (4, 0, 1, 3)], snapshot(model)
    denoiser = Denoiser(model, Denoising(copies=1, share=0.1, lr=2.0, layers=0))
    changes = [denoiser.learn(document)[0] for document in documents]
    together = [found[0] for found in search_documents(model, list(map(as_sources, documents, changes)), SHORT)]
    adapted = [(own.applied_to(model), document) for own, document in zip(changes, documents, strict=True) if own]
    alone = [best for copy, document in adapted for best in best_hypotheses(copy, [document], SHORT)]
    assert [own is None for own in changes] == [False, True, False, False]
    assert not changed(before, snapshot(model))
    for found, expected, unadapted in zip(together, alone, best_hypotheses(model, documents, SHORT), strict=True):
        assert found.tokens == expected.tokens
        assert found.log_probs == pytest.approx(expected.log_probs, abs=1e-4)
        assert found.log_probs != pytest.approx(unadapted.log_probs, abs=1e-4)


@either_way
@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16], ids=["fp16", "bf16"])
def test_half_precision_stays_close_to_full(variant, blended, precision):
    model = tiny_model(variant, blended)
    piece, targets = random_sentences(4, seed=1), random_sentences(4, seed=2)
    full = torch.cat(features_by_row(model, [piece], targets))
    half = torch.cat(features_by_row(model.to(precision), [piece], targets))
    assert (half.float() - full).abs().mean() < 0.05
