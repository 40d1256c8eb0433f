"""The usual flags of fairseq-generate, with each kind of adaptation, and averaging checkpoints."""

import re

import numpy as np
import pytest
import torch
from programs import assert_refused, dynfact, fairseq, field, generate, hypotheses
from toy import tiny_model

from dynfact import DynfactError
from dynfact.data.prepared import PreparedData, write_prepared
from dynfact.decoding.hypotheses import Hypothesis
from dynfact.models.loading import load_model
from dynfact.models.stored import export_model

pytestmark = pytest.mark.slow

ADAPTATIONS = {
    "none": ["--adapt-copies=0"],
    "denoising": ["--adapt-copies=1", "--adapt-share=0.5", "--adapt-lr=0.5"],
    "memory": ["--adapt-copies=0", "--adapt-memory=memory"],
}


def scores(log):
    return [float(fields[0]) for _, fields in field(log, "H")]


def alignments(log):
    return [fields[0] for _, fields in field(log, "A")]


@pytest.fixture(scope="module")
def small(data, tmp_path_factory):
    """Two documents, and a memory that calls a dog a tree."""
    memory = ["dog is big.", "dog is red."], ["baum ist hoch.", "baum ist rot."]
    first = ["dog is old.", "it is red.", ""], ["hund ist alt.", "er ist rot.", ""]
    folder = tmp_path_factory.mktemp("small")
    splits = {"memory": [memory], "test": [first, (["cat is new."], ["katze ist neu."])]}
    write_prepared(folder, PreparedData(data).vocabulary, splits)
    return folder


@pytest.mark.parametrize("adaptation", ADAPTATIONS)
def test_each_search_comes_down_to_the_greedy_one_at_its_limit(small, adapter_checkpoint, adaptation):
    common = [*ADAPTATIONS[adaptation], "--beam=1", "--print-alignment"]
    plain = generate(small, adapter_checkpoint, *common)
    assert hypotheses(plain)[0].split()[0] == ("baum" if adaptation == "memory" else "hund")
    for path, flags in [
        (f"{adapter_checkpoint}:{adapter_checkpoint}", ["--sampling", "--sampling-topk=1"]),
        (adapter_checkpoint, ["--diverse-beam-groups=1", "--required-batch-size-multiple=2"]),
    ]:
        log = generate(small, path, *common, *flags, "--model-overrides={'dropout': 0.3}")
        assert (hypotheses(log), alignments(log)) == (hypotheses(plain), alignments(plain))
        assert scores(log) == pytest.approx(scores(plain), abs=1e-4)


@pytest.mark.parametrize("adaptation", ["denoising", "memory"])
def test_a_strong_penalty_makes_each_group_begin_differently(small, adapter_checkpoint, adaptation):
    flags = ["--beam=2", "--nbest=2", "--diverse-beam-groups=2", "--diverse-beam-strength=99"]
    flags += ["--max-len-a=0", "--max-len-b=6"]  # as in fairseq, a group that ends early would take over the other
    log = generate(small, adapter_checkpoint, *ADAPTATIONS[adaptation], *flags)
    first, second = (float(fields[0].split()[0]) for _, fields in field(log, "P")[:2])
    assert hypotheses(log)[0].startswith("baum" if adaptation == "memory" else "hund")
    assert -99 < second < first  # another token, and not the same one at a price


def test_an_ensemble_of_two_architectures_finds_what_it_scores(small, sentence_checkpoint, adapter_checkpoint):
    flags = [*ADAPTATIONS["denoising"], "--print-alignment=soft"]
    both = f"{sentence_checkpoint}:{adapter_checkpoint}"
    found, scored = generate(small, both, *flags), generate(small, both, *flags, "--score-reference")
    assert hypotheses(found) == ["hund ist alt.", "er ist rot.", "", "katze ist neu."]
    assert np.delete(scores(found), 2) == pytest.approx(np.delete(scores(scored), 2), abs=1e-4)
    assert scores(found)[1] < scores(generate(small, adapter_checkpoint, *flags))[1] - 0.05  # one cannot know "er"
    ours, theirs = (np.loadtxt(alignments(log)[0].split(), delimiter=",") for log in (found, scored))
    assert ours == pytest.approx(theirs, abs=1e-4)
    assert ours.shape == (4, 4)
    assert ours.sum(1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("adaptation", ADAPTATIONS)
def test_half_precision_translates_and_adapts_as_full_precision_does(small, adapter_checkpoint, adaptation):
    full, half = (generate(small, adapter_checkpoint, *ADAPTATIONS[adaptation], *it) for it in ([], ["--fp16"]))
    assert hypotheses(half) == hypotheses(full)
    assert scores(half) == pytest.approx(scores(full), abs=0.02)
    assert scores(half) != scores(full)


def test_samples_follow_the_seed_whatever_the_batch_and_the_shard(small, adapter_checkpoint):
    def samples(*flags):
        drawing = ["--sampling", "--sampling-topp=0.95", "--temperature=3", "--beam=2", "--nbest=2"]
        return hypotheses(generate(small, adapter_checkpoint, *ADAPTATIONS["denoising"], *drawing, *flags))

    whole = samples()
    assert samples("--batch-size=1", "--num-shards=2") + samples("--num-shards=2", "--shard-id=1") == whole
    assert samples("--seed=2") != whole


def test_interactive_samples_a_repeated_line_afresh_and_aligns_it(small, sentence_checkpoint, tmp_path):
    (tmp_path / "input").write_text("it is old.\n" * 12)
    flags = [f"--path={sentence_checkpoint}", f"--input={tmp_path / 'input'}", "--sampling", "--beam=1"]
    log = fairseq("interactive", small, *flags, "--print-alignment")
    assert {"er ist alt.", "sie ist alt."} <= set(hypotheses(log))
    assert [len(line.split()) for line in alignments(log)] == [len(line.split()) for line in hypotheses(log)]
    with pytest.raises(DynfactError, match="soft"):
        fairseq("interactive", small, *flags, "--print-alignment=soft")


def test_an_override_of_the_window_reads_as_much_context_as_the_flag(data, adapter_checkpoint):
    overridden, narrowed, plain = (
        scores(generate(data, adapter_checkpoint, "--adapt-copies=0", "--beam=1", flag))
        for flag in ("--model-overrides={'context_sentences': 1}", "--context=1", "--context=2")
    )
    assert overridden == pytest.approx(narrowed, abs=1e-5)
    assert overridden != pytest.approx(plain, abs=1e-3)


def test_validation_takes_overrides_too(data, adapter_checkpoint, caplog, monkeypatch):
    monkeypatch.setattr("fairseq_cli.validate.reset_logging", lambda: None)  # it would remove pytest's handler
    flags = [f"--path={adapter_checkpoint}", "--max-tokens=500", "--log-format=json"]
    with caplog.at_level("INFO"):
        for overrides in ({"data": str(data)}, {"max_doc_sentences": 1}):
            fairseq("validate", data, *flags, f"--model-overrides={overrides}")
    with_context, without = map(float, re.findall(r'"valid_loss": "([\d.]+)"', caplog.text))
    assert with_context < without


def test_alignments_count_words_even_where_letters_are_unknown(data):
    from dynfact.plugin.generator import hard_alignment, word_attention

    vocabulary, words = PreparedData(data).vocabulary, ["李李", "王", "treedog,", "is"]
    by_word = list(map(vocabulary.source.encode, words))
    owners = [number for number, tokens in enumerate(by_word) for _ in tokens]
    links = {"ist": 3, "baumhund,": 2, "alt": 1, "rot.": 0}
    rows = [np.equal(owners, link) for word, link in links.items() for _ in vocabulary.target.encode(word)]
    hypothesis = Hypothesis(vocabulary.target.encode(" ".join(links)), [], 0.0, attention=np.array(rows, dtype=float))
    weights = word_attention(vocabulary, " ".join(words), vocabulary.source.encode(" ".join(words)), hypothesis)
    assert hard_alignment(weights) == [(3, 0), (2, 1), (1, 2), (0, 3)]
    assert weights.max(1) == pytest.approx(1)


def test_export_averages_the_weights_of_several_models(tmp_path, sentence_checkpoint, adapter_checkpoint):
    models, folders = [tiny_model(("doct", {})) for _ in range(3)], [tmp_path / name for name in "abc"]
    for model, folder in zip(models, folders, strict=True):
        for weight in model.parameters():
            weight.data.normal_()
        export_model(model, folder)
    assert dynfact("export", *folders, tmp_path / "mean").returncode == 0
    expected = {name: sum(model.state_dict()[name] for model in models) / 3 for name in models[0].state_dict()}
    torch.testing.assert_close(load_model(tmp_path / "mean").state_dict(), expected)

    assert dynfact("export", adapter_checkpoint, adapter_checkpoint, tmp_path / "same").returncode == 0
    same, original = (load_model(path).state_dict() for path in (tmp_path / "same", adapter_checkpoint))
    torch.testing.assert_close(same, original, rtol=0, atol=0)
    assert_refused(dynfact("export", sentence_checkpoint, adapter_checkpoint, tmp_path / "no"), "another architecture")
    assert_refused(dynfact("export", sentence_checkpoint, folders[0], tmp_path / "no"), "another vocabulary")
    assert_refused(dynfact("export", adapter_checkpoint, adapter_checkpoint), "already exists")
    assert_refused(dynfact("export", adapter_checkpoint), "required: DIR")
