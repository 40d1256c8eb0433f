"""An architecture in one file, from outside the package, as docs/architectures.md describes."""

import pytest
import torch
from programs import ROOT, TINY, assert_refused, dynfact, hypotheses, spawn, training_flags
from toy import tiny_model

from dynfact.errors import DynfactError
from dynfact.models.context import DocumentModel

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("warm_programs")]

USER_DIR = ROOT / "examples/previous_sentence"


def test_an_outside_architecture_trains_adapts_and_translates(data, corpus, tmp_path):
    common = [data, f"--user-dir={USER_DIR}", "--task=document_denoising"]
    flags = ["--arch=dynfact_previous_sentence", "--context-scale=2", "--dropout=0", *TINY]
    result = spawn("fairseq-train", *common, *flags, *training_flags(tmp_path, 300), env={"OMP_NUM_THREADS": "1"})
    assert result.returncode == 0, result.stderr
    checkpoint = tmp_path / "checkpoint_last.pt"
    expected = (corpus / "valid.de").read_text()

    result = spawn("fairseq-generate", *common, f"--path={checkpoint}", "--gen-subset=valid")
    assert hypotheses(result.stdout) == expected.replace("<d>\n", "").splitlines()

    translate = [
        "translate",
        corpus / "valid.en",
        "-s",
        "en",
        "-t",
        "de",
        "--model",
        checkpoint,
        "--adapt",
        "denoise",
    ]
    assert spawn("dynfact", *translate, "--user-dir", USER_DIR).stdout == expected
    assert_refused(dynfact(*translate), "previous_sentence", "--user-dir")


def test_an_outside_decoder_reads_the_previous_translation(data, corpus, tmp_path):
    common = [data, f"--user-dir={ROOT / 'examples/previous_translation'}", "--task=document_translation"]
    flags = ["--arch=dynfact_previous_translation", "--gated", "False", "--dropout=0", *TINY]
    result = spawn("fairseq-train", *common, *flags, *training_flags(tmp_path, 200), env={"OMP_NUM_THREADS": "1"})
    assert result.returncode == 0, result.stderr
    checkpoint = tmp_path / "checkpoint_last.pt"
    assert torch.load(checkpoint)["task_state"]["dynfact"]["config"]["options"] == {"gated": False}
    result = spawn("fairseq-generate", *common, f"--path={checkpoint}", "--gen-subset=valid")
    assert hypotheses(result.stdout) == (corpus / "valid.de").read_text().replace("<d>\n", "").splitlines()


@pytest.mark.parametrize("members", [{"history": "previous", "window": 1}, {"history": "sequential"}])
def test_a_history_that_would_stay_empty_is_refused(members):
    model = tiny_model()
    with pytest.raises(DynfactError, match="history"):
        type("Own", (DocumentModel,), members)(model.config, model.vocabulary)
