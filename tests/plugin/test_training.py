"""Training through fairseq."""

import json
import random
import re

import pytest
import torch
from programs import TINY, fairseq, generate, hypotheses, train, weights_of
from toy import VARIANTS, changed, long_document, variant_flags, variant_id, write_corpus

from dynfact import DynfactError, Translator
from dynfact.data.prepared import PreparedData
from dynfact.models.loading import load_model

pytestmark = pytest.mark.slow

DOCT = ["--arch=dynfact_doct", *TINY]


def logged(caplog, name):
    """The values of one statistic in the JSON logs."""
    entries = (json.loads(message) for message in caplog.messages if message.startswith('{"'))
    return [float(entry[name]) for entry in entries if entry.get(name) not in (None, "None")]


@pytest.mark.parametrize("variant", VARIANTS, ids=variant_id)
def test_every_variant_trains_reloads_adapts_and_translates(
    variant, data, corpus, sentence_checkpoint, tmp_path, caplog
):
    flags = [*variant_flags(variant), f"--pretrained={sentence_checkpoint}", "--max-doc-sentences=3"]
    checkpoint = train(data, tmp_path, 4, *flags, task="document_denoising")
    with caplog.at_level("INFO"):
        lines = hypotheses(generate(data, checkpoint, "--adapt-copies=2"))
    assert len(lines) == 13
    assert len(re.findall(r"reconstruction loss [\d.]+ -> [\d.]+, [1-9]\d* weights changed", caplog.text)) == 4

    from dynfact import Denoising

    documents = [text.strip().split("\n") for text in (corpus / "test.en").read_text().split("<d>")[1:]]
    translations = Translator("en", "de", model=checkpoint, adapt=Denoising(copies=2)).translate_documents(documents)
    assert [line for translation in translations for line in translation.lines] == lines


SAN = [it for it in VARIANTS if it[0] == "san"]
# SAN trains slowly, and this half of its variants holds every pair of its options' values.
PAIRWISE = [it for it in VARIANTS if it not in SAN or SAN.index(it) % 8 in (0, 3, 5, 6)]


@pytest.mark.parametrize("variant", PAIRWISE, ids=variant_id)
def test_only_context_models_learn_a_pronoun_that_another_sentence_decides(variant, data, corpus, tmp_path):
    checkpoint = train(data, tmp_path, 160, *variant_flags(variant), *TINY, "--dropout=0", "--lr=5e-3")
    found = hypotheses(generate(data, checkpoint, "--gen-subset=test1"))
    expected = [line for line in (corpus / "pronouns.de").read_text().splitlines() if line != "<d>"]
    right = [ours == theirs for ours, theirs in zip(found, expected, strict=True)]
    assert sum(right[::2]) >= 0.95 * 150
    if variant[0] == "sentence":
        assert 0.2 * 150 < sum(right[1::2]) < 0.45 * 150  # chance is a third
    else:
        assert sum(right[1::2]) >= 0.95 * 150


@pytest.mark.parametrize(
    "start", ["--pretrained", "--finetune-from-model", "--reset-optimizer --reset-meters --restore-file"]
)
def test_the_adapter_alone_leaves_the_translator_bit_identical(data, sentence_checkpoint, tmp_path, caplog, start):
    flags = [
        "--arch=dynfact_sentence",
        *start.split(),
        sentence_checkpoint,
        "--freeze-translator",
        "--weight-decay=0.1",
    ]
    with caplog.at_level("INFO"):
        checkpoint = train(
            data, tmp_path, 30, *flags, "--log-format=json", "--log-interval=5", task="document_denoising"
        )
    before, after = weights_of(sentence_checkpoint), weights_of(checkpoint)
    assert not changed(before, after)
    assert all(name.startswith("network.adapter.") for name in after.keys() - before.keys())
    losses = logged(caplog, "reconstruction_loss")
    assert losses[-1] < losses[0]
    assert not logged(caplog, "nll_loss")


def test_the_second_stage_can_leave_the_sentence_model_bit_identical(data, sentence_checkpoint, tmp_path):
    flags = ["--arch=dynfact_doct", f"--pretrained={sentence_checkpoint}", "--freeze-sentence-model"]
    after = weights_of(train(data, tmp_path, 3, *flags))
    assert not changed(weights_of(sentence_checkpoint), after)
    assert all(weight != 0 for name, weight in after.items() if name.endswith("alpha"))


def test_han_joint_starts_from_its_encoder_variant(data, tmp_path):
    first = train(data, tmp_path / "encoder", 2, "--arch=dynfact_han", *TINY)
    flags = [
        "--arch=dynfact_han",
        "--context-side=joint",
        f"--pretrained={first}",
        "--lr=0",
        "--stop-min-lr=-1",
    ]
    second = train(data, tmp_path / "joint", 1, *flags)
    assert not changed(weights_of(first), weights_of(second))
    assert load_model(second).history == "sequential"


def test_translation_and_reconstruction_alternate(data, tmp_path):
    steps = [
        weights_of(train(data, tmp_path, update, *DOCT, "--optimizer=sgd", task="document_denoising"))
        for update in (1, 2, 3)
    ]
    parts = ["transformer.encoder", "encoder_context", "transformer.decoder", "adapter"]
    moved = [
        {part for part in parts if any(f"network.{part}." in name for name in changed(*pair))}
        for pair in (steps[:2], steps[1:])
    ]
    assert moved == [{*parts[:2], "adapter"}, {*parts[:2], "transformer.decoder"}]


def test_noise_is_fresh_each_epoch_and_the_same_in_each_run(data, tmp_path, caplog):
    frozen = ["--train-subset=valid", "--lr=0", "--dropout=0", "--log-format=json", "--log-interval=1"]
    with caplog.at_level("INFO"):
        for run in "ab":
            train(data, tmp_path / run, 6, *DOCT, *frozen, task="document_denoising")
    translation, reconstruction = logged(caplog, "nll_loss"), logged(caplog, "reconstruction_loss")
    assert len(set(translation) - {0}) == 1  # one batch is one epoch
    first_run, second_run = (
        [loss for loss in run if loss]
        for run in (reconstruction[: len(reconstruction) // 2], reconstruction[len(reconstruction) // 2 :])
    )
    assert len(set(first_run)) == 3
    assert set(first_run) == set(second_run)


@pytest.mark.parametrize("stop", [3, 4, 5], ids=["mid-epoch", "end-of-epoch", "second-epoch"])
def test_training_resumes_exactly(data, tmp_path, stop):
    flags = [
        *DOCT,
        "--train-subset=valid",
        "--batch-size=6",
        "--lr-scheduler=inverse_sqrt",
        "--warmup-updates=4",
    ]
    unbroken = train(data, tmp_path / "unbroken", 9, *flags, task="document_denoising")
    halfway = weights_of(train(data, tmp_path / "resumed", stop, *flags, task="document_denoising"))
    resumed = train(data, tmp_path / "resumed", 9, *flags, task="document_denoising")
    assert changed(halfway, weights_of(resumed))
    assert not changed(weights_of(unbroken), weights_of(resumed))


def test_pieces_keep_order_and_boundaries_and_leave_no_hole(tmp_path):
    from programs import dynfact

    from dynfact.plugin.datasets import Limits, TrainingPieces

    documents = [long_document(random.Random(0), size) for size in (70, 2, 5)]
    documents[2][2] = ("it is old", "")
    write_corpus(tmp_path / "train", documents)
    dynfact("prepare", "--train", tmp_path / "train", "-s", "en", "-t", "de", "--dest", tmp_path / "data")
    pieces = TrainingPieces(PreparedData(tmp_path / "data").split("train"), 30, (100, 100), may_skip=True)
    batches = pieces.batches(Limits(10**6, 32), seed=1)
    assert pieces.spans == [
        range(30),
        range(30, 60),
        range(60, 70),
        range(70, 72),
        range(72, 74),
        range(75, 77),
    ]
    assert sorted(index for batch in batches for index in batch) == list(range(6))
    assert all(sum(len(pieces[index].sources) for index in batch) <= 32 for batch in batches)


@pytest.mark.parametrize("multiple", [4, 8])
def test_training_batches_hold_a_multiple_of_sentences_and_lose_none(data, tmp_path, multiple, monkeypatch):
    from dynfact.plugin.datasets import TrainingPieces

    batches, collate = [], TrainingPieces.collater
    monkeypatch.setattr(TrainingPieces, "collater", lambda own, pieces: batches.append(pieces) or collate(own, pieces))
    flags = ["--train-subset=test", "--disable-validation", "--max-epoch=1", "--batch-size=10"]
    train(data, tmp_path, 99, *DOCT, *flags, f"--required-batch-size-multiple={multiple}")
    trained = {tuple(index for piece in pieces for index in piece.ids) for pieces in batches}
    assert sorted(index for ids in trained for index in ids) == list(range(13))
    assert all(len(ids) < multiple or len(ids) % multiple == 0 for ids in trained)
    assert max(map(len, trained)) == 8


def test_validating_on_the_training_split_in_the_middle_of_an_epoch_changes_no_update(data, tmp_path):
    flags = [*DOCT, "--train-subset=valid", "--batch-size=4", "--batch-size-valid=1"]
    plain, validated = (
        train(data, tmp_path / str(every), 8, *flags, f"--validate-interval-updates={every}", task="document_denoising")
        for every in (0, 2)
    )
    assert not changed(weights_of(plain), weights_of(validated))


@pytest.mark.parametrize(
    "flags", ["--fp16 --optimizer=muon", "--fp16 --fp16-no-flatten-grads", "--memory-efficient-fp16", "--store-ema"]
)
def test_fairseqs_other_ways_of_keeping_weights_train_as_fp32_does(data, adapter_checkpoint, tmp_path, flags):
    common = ["--arch=dynfact_doct", f"--pretrained={adapter_checkpoint}", "--dropout=0", "--lr=1e-3", "--eval-bleu"]
    common += [it for it in flags.split() if "optimizer" in it]
    start, plain, other = (
        torch.cat([weight.flatten().float() for weight in weights_of(checkpoint).values()])
        for checkpoint in (
            adapter_checkpoint,
            train(data, tmp_path / "plain", 4, *common, task="document_denoising"),
            train(
                data, tmp_path / "other", 4, *common, *flags.split(), "--fp16-init-scale=4", task="document_denoising"
            ),
        )
    )
    assert torch.cosine_similarity(plain - start, other - start, dim=0) > 0.9


@pytest.mark.parametrize("name", ["concat", "han --context-side=joint", "san", "qcn", "mcn", "gcnmt"])
def test_each_architecture_trains_and_adapts_in_half_precision(data, sentence_checkpoint, tmp_path, name):
    flags = [*f"--arch=dynfact_{name}".split(), f"--pretrained={sentence_checkpoint}", "--train-subset=valid"]
    flags += ["--fp16", "--fp16-init-scale=4", "--optimizer=muon", "--lr=1e-4"]
    checkpoint = train(data, tmp_path, 2, *flags, task="document_denoising")
    assert all(weight.isfinite().all() for weight in weights_of(checkpoint).values())
    full, half = (generate(data, checkpoint, "--beam=1", "--adapt-copies=1", *it) for it in ([], ["--fp16"]))
    assert hypotheses(half)[0] == hypotheses(full)[0] != ""


def test_label_smoothing_is_fairseqs(data, sentence_checkpoint, caplog, monkeypatch):
    monkeypatch.setattr("fairseq_cli.validate.reset_logging", lambda: None)  # it would remove pytest's handler
    from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss

    from dynfact.models.batch import Batch

    model, split = load_model(sentence_checkpoint), PreparedData(data).split("valid")
    sources, targets = ([side.tokens(index) for index in range(20)] for side in (split.source, split.target))
    gold = torch.tensor([token for target in targets for token in (*target, 1)])
    expected = label_smoothed_nll_loss(model.logits(model(Batch([sources]), targets)).log_softmax(-1), gold, 0.2)
    with caplog.at_level("INFO"):
        flags = ["--criterion=label_smoothed_cross_entropy", "--label-smoothing=0.2", "--log-format=json"]
        fairseq("validate", data, f"--path={sentence_checkpoint}", "--max-tokens=50", *flags)
    bits = [loss.item() / len(gold) / 0.693147 for loss in expected]
    assert [*logged(caplog, "valid_loss"), *logged(caplog, "valid_nll_loss")] == pytest.approx(bits, abs=2e-3)


def test_eval_bleu_agrees_with_generation_and_picks_the_best_checkpoint(data, tmp_path, caplog):
    flags = [
        "--eval-bleu",
        "--eval-bleu-detok=moses",
        "--eval-bleu-remove-bpe",
        '--eval-bleu-args={"beam": 2}',
        "--best-checkpoint-metric=bleu",
        "--log-format=json",
    ]
    with caplog.at_level("INFO"):
        train(
            data,
            tmp_path,
            60,
            *DOCT,
            *flags,
            "--maximize-best-checkpoint-metric",
            "--valid-subset=test",
            "--ignore-unused-valid-subsets",
            "--max-tokens-valid=200",
            "--batch-size-valid=7",
        )
    log = generate(data, tmp_path / "checkpoint_best.pt", "--beam=2")
    assert logged(caplog, "test_bleu") == [float(re.search(r"BLEU = ([\d.]+)", log)[1])] != [0]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--arch=transformer", "needs a dynfact architecture"),
        ("--arch=dynfact_doct --pretrained={sentence} --encoder-layers=4", "--encoder-layers cannot change"),
        ("--arch=dynfact_han --pretrained={doct}", "is a doct model"),
        (
            "--arch=dynfact_doct --pretrained={doct} --context-sentences=5",
            "--context-sentences cannot change",
        ),
        ("--arch=dynfact_doct --pretrained=missing.pt", "no such file"),
        ("--arch=dynfact_doct --restore-file=missing.pt", "no such file"),
        ("--arch=dynfact_doct --freeze-sentence-model", "needs a trained model"),
        ("--arch=dynfact_doct --encoder-embed-dim=30", "cannot be divided"),
        ("--arch=dynfact_doct -s de", "holds en-de"),
        ("--arch=dynfact_doct --bf16", "not supported"),
        ("--arch=dynfact_doct --criterion=adaptive_loss", "not supported"),
        ("--arch=dynfact_doct --required-seq-len-multiple=4", "not padded"),
    ],
)
def test_bad_flags_are_refused(data, sentence_checkpoint, adapter_checkpoint, tmp_path, flags, cause):
    with pytest.raises(DynfactError, match=cause):
        train(data, tmp_path, 1, *flags.format(sentence=sentence_checkpoint, doct=adapter_checkpoint).split())


def test_another_models_save_dir_is_not_resumed(data, tmp_path):
    train(data, tmp_path, 1, *DOCT)
    with pytest.raises(DynfactError, match="cannot resume"):
        train(data, tmp_path, 2, *DOCT, "--context-sentences=1")


def test_context_start_opens_only_the_new_modules(data, tmp_path, sentence_checkpoint):
    def alphas(checkpoint):
        return {name.split(".")[1]: float(it) for name, it in weights_of(checkpoint).items() if name.endswith("alpha")}

    still = ["--arch=dynfact_han", "--lr=0", "--stop-min-lr=-1"]
    first = train(data, tmp_path / "a", 1, *still, f"--pretrained={sentence_checkpoint}", "--context-start=0.5")
    joint = train(data, tmp_path / "b", 1, *still, f"--pretrained={first}", "--context-side=joint", "--context-start=1")
    assert alphas(joint) == {"encoder_context": 0.5, "decoder_context": 1}
    for flags in ([*TINY, "--context-start=1"], [f"--pretrained={first}", "--context-start=1"], ["--context-start=2"]):
        with pytest.raises(DynfactError, match="--context-start"):
            train(data, tmp_path / "c", 1, *still, *flags)
