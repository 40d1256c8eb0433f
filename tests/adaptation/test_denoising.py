import math
import random
from collections import Counter
from contextlib import nullcontext

import pytest
import torch
import torch.nn.functional as F
from toy import changed, denoise, random_sentences, snapshot, tiny_model

from dynfact import Denoising, DynfactError
from dynfact.adaptation.denoising.denoiser import Denoiser
from dynfact.adaptation.denoising.passes import Losses
from dynfact.adaptation.denoising.reconstruction import Objective, corrupt, reconstruction_logits, targets_of
from dynfact.decoding.forcing import with_end_markers
from dynfact.models.config import AdapterConfig

A, B = random_sentences(9, seed=1, longest=15), random_sentences(6, seed=2, longest=15)


@pytest.fixture
def model():
    return tiny_model(("doct", {}), blended=True, adapter=True)


def adapt(model, document, feedback=None, **settings):
    """The report, and the adapted weights."""
    report, adapted = denoise(model, document, feedback, **settings)
    return report, snapshot(adapted)


def whole_state(model):
    modules = [(module.training, getattr(module, "p", None)) for module in model.modules()]
    weights = [(weight.requires_grad, weight.grad, weight.detach().numpy().tobytes()) for weight in model.parameters()]
    return modules, weights, torch.get_rng_state().tolist(), random.getstate()


def test_corruption_damages_15_percent_in_three_ways_with_no_mask_token(model):
    sentence, kinds, chosen = list(range(3, 23)), Counter(), 0
    for seed in range(400):
        (example,) = corrupt([sentence], model, random.Random(seed))
        assert example.target == sorted(set(example.target) & set(sentence))
        assert {*sentence} - {*example.target} <= {*example.source} <= {*model.vocabulary.source.ordinary}
        chosen += len(example.target)
        kinds[len(example.source) - len(sentence)] += 1
    assert chosen == 400 * 3
    assert set(kinds) == set(range(-3, 4))  # from three deletions, through substitutions, to three insertions


def test_an_omitted_sentence_is_written_from_its_corrupted_neighbours(model):
    piece = random_sentences(30)
    examples = corrupt(piece, model, random.Random(0))
    omitted = [index for index, example in enumerate(examples) if example.omitted]
    assert len(omitted) == 3
    for index in omitted:
        around = [examples[other] for other in (index - 1, index + 1) if 0 <= other < 30]
        assert not any(example.omitted for example in around)
        assert examples[index].source == [token for example in around for token in example.source]
        assert examples[index].target == piece[index]


def test_exactly_the_chosen_weights_change(model):
    before, settings = snapshot(model), Denoising(select="gradient", copies=1)
    report, adapted = adapt(model, A, select="gradient", copies=1)
    encoders = model.encoder_parameters()
    expected = round(settings.share * sum(weight.numel() for weight in encoders.values()))
    assert sum(int((adapted[name] != before[name]).sum()) for name in before) == expected
    assert (report.weights_chosen, report.weights_changed) == (expected, expected)
    assert changed(before, adapted) <= encoders.keys()
    assert not any("embedding" in name for name in encoders)


def test_a_random_choice_changes_nothing_outside_it(model):
    before, denoiser = snapshot(model), Denoiser(model, Denoising(select="random", lr=1.0, layers=0))
    places = denoiser.adaptable.at_random(Denoising.seed).tolist()
    changes, report = denoiser.learn(A)
    after = snapshot(changes.applied_to(model))
    moved = torch.cat([(after[name] != before[name]).flatten() for name in model.encoder_parameters()])
    assert set(moved.nonzero()[:, 0].tolist()) <= set(places)
    assert 0.9 * report.weights_chosen < report.weights_changed <= report.weights_chosen == len(places)


def test_a_step_is_plain_clipped_sgd_on_the_largest_gradients(model):
    objective = Objective(model, A, Denoising(), None)
    ((pieces,),) = objective.copies(1)
    weights = model.encoder_parameters()
    loss = F.cross_entropy(reconstruction_logits(model, pieces), with_end_markers(model, targets_of(pieces)))
    gradients = torch.autograd.grad(loss, list(weights.values()))
    gradient = torch.cat([part.flatten() for part in gradients])
    before = torch.cat([weight.detach().flatten() for weight in weights.values()])
    report, adapted = adapt(model, A, select="gradient", copies=1, dropout=0.0, lr=0.5, clip=0.01, layers=0)
    top = gradient.abs().topk(report.weights_chosen).indices
    before[top] -= 0.5 * 0.01 * gradient[top] / gradient[top].norm()
    torch.testing.assert_close(torch.cat([adapted[name].flatten() for name in weights]), before, atol=1e-6, rtol=0)


def test_by_default_only_the_top_layer_changes_and_no_gradient_reaches_below_it():
    model, reached = tiny_model(blended=True, adapter=True), []
    for layer in model.transformer.encoder.layers:
        layer.ffn.register_forward_hook(lambda module, inputs, output: reached.append(output.requires_grad))
    moved = changed(snapshot(model), adapt(model, A, share=0.2)[1])
    assert {name.split(".")[2] + name.split(".")[3] for name in moved} <= {"layers1", "final_normweight"}
    assert moved and any(reached[1::2]) and not any(reached[::2])
    assert any(".layers.0." in name for name in changed(snapshot(model), adapt(model, A, share=0.2, layers=0)[1]))


def test_named_modules_limit_the_choice(model):
    moved = changed(snapshot(model), adapt(model, A, modules="layers.1.ffn.")[1])
    assert moved == {f"transformer.encoder.layers.1.ffn.{part}.weight" for part in ("expand", "contract")}
    with pytest.raises(DynfactError, match="decoder"):
        adapt(model, A, modules="decoder")


@pytest.mark.parametrize("select", ["random", "gradient"])
def test_the_reconstruction_loss_falls(model, select):
    report, _ = adapt(model, A, select=select, share=0.05, lr=0.1)
    assert report.loss_after < report.loss_before


@pytest.mark.parametrize(("document", "copies"), [(A, 0), ([], 5), ([[], []], 5)])
def test_nothing_happens_without_copies_or_text(model, document, copies):
    report, adapted = adapt(model, document, copies=copies)
    assert report is None
    assert not changed(snapshot(model), adapted)


def test_b_is_adapted_to_alike_alone_and_after_a(model):
    _, alone = adapt(model, B)
    denoiser = Denoiser(model, Denoising())
    assert changed(alone, snapshot(denoiser.learn(A)[0].applied_to(model)))
    torch.rand(3)
    assert not changed(alone, snapshot(denoiser.learn(B)[0].applied_to(model)))


def test_the_update_is_the_same_without_a_report_of_the_loss(model):
    _, expected = adapt(model, A)
    report, found = adapt(model, A, reports_loss=False)
    assert not changed(expected, found)
    assert report.weights_changed
    assert math.isnan(report.loss_after)


def test_the_update_uses_dropout(model):
    assert changed(adapt(model, A)[1], adapt(model, A, dropout=0.0)[1])


@pytest.mark.parametrize("failing_call", [1, 6, 8, 11, None], ids=str)
def test_no_trace_is_left_even_after_an_exception(model, monkeypatch, failing_call):
    model.transformer.decoder.train()
    model.transformer.encoder.layers[0].requires_grad_(False)
    before, loss, calls = whole_state(model), Losses.__call__, []

    def failing_loss(*arguments):
        calls.append(1)
        if len(calls) == failing_call:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(Losses, "__call__", failing_loss)
    with pytest.raises(KeyboardInterrupt) if failing_call else nullcontext():
        denoise(model, A)
    assert len(calls) == (failing_call or 15)  # five copies: measured, trained on, and measured again
    assert whole_state(model) == before


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_adaptation_works_where_the_caller_has_switched_gradients_off(model, mode):
    with mode():
        assert adapt(model, A)[0].weights_changed


@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16], ids=["fp16", "bf16"])
def test_half_precision_adapts(model, precision):
    before = snapshot(model.to(precision))
    report, _ = adapt(model, A, share=0.05, lr=0.1)
    assert report.loss_after < report.loss_before
    assert not changed(before, snapshot(model))


def test_each_of_the_papers_tasks_gives_its_own_update(model, monkeypatch):
    monkeypatch.setattr("dynfact.decoding.rows.find_faults", lambda *_: [])
    results = [snapshot(model), adapt(model, A, lambda example, answer: answer)[1]]
    results += [adapt(model, A, task=task)[1] for task in ("denoise", "masked", "noisy", "fake", "translation")]
    assert all(changed(one, other) for index, one in enumerate(results) for other in results[:index])


def test_the_controls_change_what_they_say_and_no_more(model):
    def examples(task):
        (copy,) = Objective(model, A, Denoising(task=task), None).copies(1)
        return [example for pieces in copy for piece in pieces for example in piece]

    real, fake, masked = examples("denoise"), examples("fake"), examples("masked")
    assert [(it.source, len(it.target)) for it in fake] == [(it.source, len(it.target)) for it in real]
    assert [it.target for it in fake] != [it.target for it in real]
    for example, sentence in zip(masked, A, strict=True):
        hidden = iter(example.target)
        assert [next(hidden) if token == 2 else token for token in example.source] == sentence


def test_feedback_that_corrects_every_answer_is_the_plain_task(model):
    assert not changed(adapt(model, A)[1], adapt(model, A, lambda example, answer: example.target)[1])


@pytest.mark.parametrize(("shared", "unshared"), [("sentence", "context"), ("context", "sentence")])
def test_an_unshared_encoder_is_neither_trained_nor_adapted_by_reconstruction(shared, unshared):
    model = tiny_model(("doct", {}), adapter=AdapterConfig(1, shared))
    reconstruction_logits(model, [corrupt(A, model, random.Random(0))]).logsumexp(-1).sum().backward()
    assert all(weight.grad is None for weight in model.encoder_parameters(unshared).values())
    assert all(
        weight.grad is not None for weight in [*model.encoder_parameters(shared).values(), *model.adapter.unshared]
    )
    moved = changed(snapshot(model), adapt(model, A)[1])
    assert moved
    assert moved <= model.encoder_parameters(shared).keys()


def test_a_model_without_an_adapter_says_how_to_train_one():
    with pytest.raises(DynfactError, match=r"document_denoising .*--freeze-translator"):
        adapt(tiny_model(), A)
