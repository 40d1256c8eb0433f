"""What trl is given to train on."""

import os
import random
import sys
from itertools import count

import pytest
import trl
from chat_families import save_family
from programs import assert_refused, dynfact
from toy import pronoun_document, write_corpus

from dynfact import Model, Search
from dynfact.adaptation.fitting import Fitting
from dynfact.backends.protocol import Lesson, Query
from dynfact.tuning import chat_training, training

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    corpus, rng = tmp_path_factory.mktemp("corpus") / "c", random.Random(0)
    write_corpus(corpus, [pronoun_document(rng) for _ in range(40)])
    return ["--train", corpus, "--valid", corpus, "-s", "en", "-t", "de", "--context=0", "--held-out=3"]


@pytest.mark.parametrize("name", ["gemma3", "qwen3_5", "mistral"])
def test_sft_lowers_the_very_loss_that_translation_sees(name, flags, tmp_path):
    save_family(name, tmp_path)
    (tmp_path / "one.en").write_text("dog is big.\n")
    (tmp_path / "one.de").write_text("hund ist hoch.\n")
    one = ["--train", tmp_path / "one", "--valid", tmp_path / "one", "--steps=2", "--batch-size=1", "--lr=1e-2"]
    result = dynfact("tune", "sft", "--model", tmp_path, *flags, *one, "-o", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    reported = [float(it) for it in result.stdout.split(": ")[1].split("->")]
    query, backends = Query("dog is big."), [Model("en", "de", it).backend(Search()) for it in (tmp_path, tmp_path / "out")]  # fmt: skip
    chat = backends[0].chat
    whole = chat.tokens(chat.messages(Query(query.source, prefix="hund ist hoch.")))
    length = len(whole.tokens) - len(chat.tokens(chat.messages(query)).tokens) + 1
    losses = [backend.losses([Lesson(query, "hund ist hoch.")]).item() / length for backend in backends]
    assert reported == pytest.approx(losses, abs=1e-3) and losses[1] < losses[0]


@pytest.fixture
def sample(tiny_chat_model, flags, tmp_path, monkeypatch):
    """Runs a method under a given reward, and returns the batches that it learnt from."""

    def run(method, reward):
        batches, compute_loss = [], trl.GRPOTrainer._compute_loss

        def spy(trainer, model, batch):
            batches.extend([batch] * model.training)
            return compute_loss(trainer, model, batch)

        with monkeypatch.context() as patch:
            patch.setattr(trl.GRPOTrainer, "_compute_loss", spy)
            patch.setattr(chat_training, "reward", reward)
            patch.setitem(chat_training.POLICY["dapo"], "mask_truncated_completions", False)  # all of this model's
            sizes = ["--steps=4", "--batch-size=6", "--generations=2", "--lr=1e-2"]
            result = dynfact("tune", method, "--model", tiny_chat_model, *flags, *sizes, "-o", tmp_path / method)
        assert result.returncode == 0, result.stderr
        return batches, result.stderr

    return run


def test_dapo_fills_each_batch_with_groups_whose_rewards_differ(sample):
    rng = random.Random(0)

    def reward(quality, translation, terms, *_):
        return rng.random() if sum(map(ord, str(terms))) % 2 else 1.0

    (dapo, _), (grpo, _) = sample("dapo", reward), sample("grpo", reward)
    assert [int(batch["advantages"].count_nonzero()) for batch in dapo] == [6] * 4
    assert min(batch["advantages"].count_nonzero() for batch in grpo) < 6
    for batch in dapo:
        assert batch["num_items_in_batch"] == batch["completion_mask"].sum()
        assert batch["prompt_mask"][:, -1].all() and batch["completion_mask"][:, 0].all()
        assert batch["old_per_token_logps"].shape == batch["completion_ids"].shape  # which the clipping needs


def test_dapo_stops_when_there_is_nothing_to_learn(sample):
    batches, messages = sample("dapo", lambda *_: 1.0)
    assert len(batches) == 1 and "stopping early: the samples of 30 sentences" in messages


def test_trl_is_shown_one_gpu_and_is_asked_for_if_it_is_missing(tiny_chat_model, flags, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setitem(sys.modules, "trl", None)
    monkeypatch.delitem(sys.modules, chat_training.__name__)
    assert_refused(dynfact("tune", "sft", "--model", tiny_chat_model, *flags, "-o", tmp_path / "out"), "tune extra")
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "2"


@pytest.mark.parametrize("method", ["sft", "dpo", "grpo", "meta"])
def test_bf16_measures_what_fp32_does(method, tiny_chat_model, flags, tmp_path):
    def before(precision):
        sizes = ["--steps=1", "--batch-size=4", f"--precision={precision}", "-o", tmp_path / precision]
        result = dynfact("tune", method, "--model", tiny_chat_model, *flags, *sizes)
        assert result.returncode == 0, result.stderr
        return float(result.stdout.split(": ")[1].split("->")[0])

    assert before("bf16") == pytest.approx(before("fp32"), rel=0.05, abs=0.05)


def test_validation_keeps_the_best_weights(tiny_chat_model, flags, tmp_path, monkeypatch):
    """At this rate the loss goes up and down."""
    losses, evaluate = [], trl.SFTTrainer.evaluate
    monkeypatch.setattr(trl.SFTTrainer, "evaluate", lambda trainer: losses.append(evaluate(trainer)["eval_loss"]))
    sizes = ["--steps=4", "--batch-size=2", "--lr=3", "--validate-every=1", "--pass-size=1"]
    result = dynfact("tune", "sft", "--model", tiny_chat_model, *flags, *sizes, "-o", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    _, *measured, kept = losses
    assert len(measured) == 4 and kept == min(measured) < measured[-1], losses


def test_a_killed_meta_training_goes_on_to_the_same_weights(tiny_chat_model, flags, tmp_path, monkeypatch):
    def tune(name):
        sizes = ["--steps=3", "--batch-size=1", "--terms-steps=1", "--lr=1e-2", "--validate-every=1"]
        result = dynfact("tune", "meta", "--model", tiny_chat_model, *flags, *sizes, "-o", tmp_path / name)
        assert result.returncode == 0, result.stderr
        return (tmp_path / name / "start.safetensors").read_bytes()

    whole, step, steps = tune("whole"), Fitting.step, count()
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(Fitting, "step", lambda *args: exit() if next(steps) == 2 else step(*args))
    with pytest.raises(SystemExit):
        tune("broken")
    assert tune("broken") == whole
    assert next(steps) == 4
