"""Each architecture's own properties."""

import pytest
import torch
from entmax import sparsemax
from toy import random_sentences, tiny_model

from dynfact.models.batch import Batch, History
from dynfact.models.context.qcn import pearson, squash
from dynfact.models.ragged import Ragged

SOURCES, TARGETS = random_sentences(5, seed=1), random_sentences(5, seed=2)


def last_features(model, sources, targets=TARGETS):
    return model(Batch([sources]), targets)[-len(targets[-1]) - 1 :]


def test_doct_without_its_new_sublayers_is_the_sentence_model():
    model = tiny_model(("doct", {}))
    expected = last_features(model.recast("sentence"), SOURCES)
    assert not torch.allclose(last_features(model, SOURCES), expected, atol=1e-3)
    for block in [*model.encoder_context["layers"], *model.decoder_context]:
        block.register_forward_hook(lambda module, inputs, output: inputs[0])
    torch.testing.assert_close(last_features(model, SOURCES), expected)


def test_doct_reads_its_context_in_order():
    model, swapped = tiny_model(("doct", {})), [*SOURCES[:2], SOURCES[3], SOURCES[2], SOURCES[4]]
    assert not torch.allclose(last_features(model, swapped), last_features(model, SOURCES), atol=1e-4)


@pytest.mark.parametrize(
    "variant",
    [
        ("han", {}),
        *(("san", {"san_attention": kind}) for kind in ("flat", "flat-words", "sparse-soft", "sparse-sparse")),
    ],
)
def test_the_order_of_context_sentences_does_not_matter(variant):
    model, shuffled = tiny_model(variant), [SOURCES[index] for index in (0, 3, 1, 2, 4)]
    torch.testing.assert_close(last_features(model, shuffled), last_features(model, SOURCES))


@pytest.mark.parametrize("name", ["han", "san"])
@pytest.mark.parametrize("side", ["encoder", "decoder"])
def test_no_gradient_enters_the_context_sentences(name, side):
    model = tiny_model((name, {"context_side": side}))
    sentences = [[5, 6], [7, 8], [9, 10]]
    (last_features(model, sentences, sentences) * torch.randn(16)).sum().backward()
    for table in (model.transformer.source_embedding, model.transformer.target_embedding):
        assert table.grad[9].any()
        assert not table.grad[5:9].any()


@pytest.mark.parametrize(
    "variant", [("han", {"context_side": "joint"}), ("san", {"san_setting": "online"}), ("qcn", {})]
)
def test_a_first_sentence_bypasses_the_context_module(variant):
    model, first = tiny_model(variant), len(TARGETS[0]) + 1
    found, expected = (it(Batch([SOURCES]), TARGETS)[:first] for it in (model, model.recast("sentence")))
    torch.testing.assert_close(found, expected)


def test_han_does_not_read_unknown_words():
    model = tiny_model(("han", {}))
    found, expected = (last_features(it, [[2, 2], [5, 6]], TARGETS[:2]) for it in (model, model.recast("sentence")))
    torch.testing.assert_close(found, expected)


def test_sparsemax_on_a_worked_example():
    assert sparsemax(torch.tensor([1, 0.5, -1]), dim=-1).tolist() == [0.75, 0.25, 0]


@pytest.mark.parametrize("kind", ["flat", "flat-words", "sparse-soft", "sparse-sparse"])
def test_san_weights_sum_to_one_over_allowed_words(kind):
    module = tiny_model(("san", {"san_attention": kind})).encoder_context
    words = [3 * torch.randn(length, 16) for length in (6, 2, 5, 4)]
    memory = module.memorise(words, words)
    weights = module.weights(3 * torch.randn(7, 16), memory, torch.tensor([[True, False, True, True]] * 7))
    torch.testing.assert_close(weights.sum((2, 3)), torch.ones(7, 2))
    assert not weights[:, :, 1].any()
    assert not weights[:, :, ~memory.mask].any()
    in_allowed = weights[:, :, [0, 2, 3]]
    assert (in_allowed.sum(3) == 0).any() == kind.startswith("sparse")
    dropped_words = (in_allowed == 0) & memory.mask[[0, 2, 3]] & (in_allowed.sum(3, keepdim=True) > 0)
    assert dropped_words.any() == (kind == "sparse-sparse")


def test_san_decoder_reads_drafts_and_not_references():
    model = tiny_model(("san", {"context_side": "decoder", "san_attention": "flat"}))
    drafts, size = dict(enumerate(random_sentences(5, seed=3))), len(TARGETS[-1]) + 1
    other = [*random_sentences(4, seed=4), TARGETS[-1]]
    torch.testing.assert_close(*(model(Batch([SOURCES]), targets, drafts)[-size:] for targets in (TARGETS, other)))


def test_pearson_and_squash_on_worked_examples():
    found = pearson(torch.tensor([[1.0, 2, 3]]), torch.tensor([[2.0, 4, 6], [3, 2, 1], [1, 0, 1]]))
    torch.testing.assert_close(found, torch.tensor([[1.0, -1, 0]]))
    torch.testing.assert_close(squash(torch.tensor([3.0, 4])), torch.tensor([0.6, 0.8]) * 25 / 26)


def test_qcn_capsules_are_short_ignore_word_order_and_follow_the_query():
    model = tiny_model(("qcn", {}))

    def capsules(sources):
        return model.context_capsules(Batch([sources]))[0][-1]

    plain = capsules(SOURCES)
    assert (plain.norm(dim=-1) < 1).all()
    torch.testing.assert_close(capsules([*SOURCES[:3], SOURCES[3][::-1], SOURCES[4]]), plain, atol=1e-4, rtol=0)
    assert not torch.allclose(capsules([*SOURCES[:4], [20, 21]]), plain, atol=1e-3)


def test_qcn_regulariser_can_be_learnt():
    model = tiny_model(("qcn", {}))
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(30):
        optimiser.zero_grad()
        (loss := model.extra_loss(Batch([SOURCES]), TARGETS)).backward()
        optimiser.step()
    assert -len(SOURCES) <= loss < -0.9 * len(SOURCES)


def test_mcn_local_states_ignore_other_sentences():
    model = tiny_model(("mcn", {}))
    edited = [[20] * len(SOURCES[0]), *SOURCES[1:]]
    assert torch.equal(*(model.local_states(Batch([it]))[0].split()[2] for it in (SOURCES, edited)))


def test_mcn_global_attention_follows_its_equation():
    layer = tiny_model(("mcn", {})).encoder_context
    heads, sentence, seen = layer.attention, torch.tensor([0, 0, 1, 2, 25]), []
    for projection in (heads.q_proj, heads.out_proj):
        projection.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    layer(Ragged.dense(torch.randn(1, 5, 16)), sentence, [5])
    words, attended = seen
    q, k, v = (project(words).view(5, 2, 8) for project in (heads.q_proj, heads.k_proj, heads.v_proj))
    expected = torch.zeros(5, 2, 8)
    for t in range(5):
        distance = (sentence - sentence[t]).clamp(-20, 20) + 20
        for head in range(2):
            weights = ((k[:, head] + layer.distance_keys[distance]) @ q[t, head] / 8**0.5).softmax(0)
            expected[t, head] = weights @ (v[:, head] + layer.distance_values[distance])
    torch.testing.assert_close(attended, expected.flatten(1))


def test_mcn_from_scratch_has_only_the_recurrent_self_attention():
    names = tiny_model(("mcn", {})).transformer.decoder.state_dict()
    assert not any("self_attention" in name for name in names)


def test_gcnmt_has_one_context_for_the_sentence_and_one_for_each_word():
    model, batch = tiny_model(("gcnmt", {})), Batch([SOURCES])
    local = model.encoder_context.encoder(model.word_vectors(SOURCES))
    of_words, of_sentence = (local.like(it).split()[1] for it in model.encoder_context.read(batch, local))
    assert (of_sentence == of_sentence[0]).all()
    assert not (of_words == of_words[0]).all()


def test_gcnmt_with_its_last_gate_open_is_the_sentence_model():
    model = tiny_model(("gcnmt", {}))
    model.encoder_context.gate.weigh.bias.data.fill_(100)
    torch.testing.assert_close(last_features(model, SOURCES), last_features(model.recast("sentence"), SOURCES))


def test_concat_forces_earlier_translations_and_stops_at_a_failed_one():
    model = tiny_model(("concat", {"context_sentences": 2}))
    encoded = model.encode(Batch([[[5], [6], [7]]]))
    assert model.prefix(encoded, 2, History({0: [10], 1: [11, 12]})) == [1, 10, 1, 11, 12, 1]
    assert model.prefix(encoded, 2, History({1: [11]})) == [1, 11, 1]
    assert model.prefix(encoded, 2, History({0: [10]})) == [1]


def test_concat_trims_context_before_source():
    model = tiny_model(("concat", {"context_sentences": 2, "target_context": "none"}), max_positions=16)
    states = model.source_states(model.encode(Batch([[[5] * 6, [6] * 3, [7] * 8]])), [2], History())
    assert isinstance(states, Ragged)
    assert len(states.values) == 3 + 1 + 8 + 1
