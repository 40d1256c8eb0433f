"""The GPU path, against the CPU's."""

import sys

import pytest
import torch
from programs import TINY, hypotheses, spawn, training_flags
from toy import VARIANTS, best_hypotheses, changed, denoise, random_sentences, snapshot, tiny_model, variant_id

from dynfact import Translator
from dynfact.decoding.settings import SearchSettings
from dynfact.models.batch import Batch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


@pytest.mark.parametrize("variant", VARIANTS, ids=variant_id)
@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_variant_matches_the_cpu_and_adapts(variant, precision):
    model = tiny_model(variant, blended=True, adapter=True)
    document, targets = random_sentences(5), random_sentences(5, seed=1)
    expected = model(Batch([document]), targets)
    found = model.to("cuda", PRECISIONS[precision])(Batch([document]), targets)
    assert (found.float().cpu() - expected).abs().mean() < (1e-4 if precision == "fp32" else 0.05)

    before, random_state = snapshot(model), torch.cuda.get_rng_state()
    report, adapted = denoise(model, document, select="gradient")
    assert len(best_hypotheses(adapted, [document], SearchSettings())) == 5
    assert report.weights_changed
    assert not changed(before, snapshot(model))
    assert torch.equal(random_state, torch.cuda.get_rng_state())


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_gpu_is_used_by_default(adapter_checkpoint, precision):
    before = torch.cuda.memory_allocated()
    translator = Translator("en", "de", model=adapter_checkpoint, adapt="denoise", precision=precision)
    assert torch.cuda.memory_allocated() > before
    assert translator.translate(["cat is red.", "it is old."]).lines == ["katze ist rot.", "sie ist alt."]


@pytest.mark.parametrize("precision", ["--fp16", "--amp"])
def test_fairseq_trains_and_generates_in_half_precision(data, tmp_path, precision):
    common = [data, "--user-dir=dynfact", "--task=document_denoising", "--distributed-world-size=1"]
    flags = [*training_flags(tmp_path, 240), "--arch=dynfact_doct", *TINY, precision]
    result = spawn(sys.executable, "-m", "fairseq_cli.train", *common, *flags)
    assert result.returncode == 0, result.stderr
    result = spawn("fairseq-generate", *common, "--fp16", f"--path={tmp_path / 'checkpoint_last.pt'}")
    assert [line.split()[1] for line in hypotheses(result.stdout)] == ["ist"] * 13
