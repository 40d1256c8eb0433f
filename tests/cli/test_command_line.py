"""`dynfact translate`, `prepare` and `export`, on the toy models."""

import gzip
import json
import os

import pytest
from programs import assert_refused, dynfact, spawn

from dynfact import Denoising, DynfactError, Translator
from dynfact.backends import model as devices
from dynfact.data.prepared import PreparedData
from dynfact.jobs import translating

PAIR = ["-s", "en", "-t", "de"]
SOURCE = "<d>\ncat is red.\nit is old.\n<d>\ndog is new.\n\nit is big.\n<d>\nbook is old.\nit is red.\n"
TARGET = "<d>\nkatze ist rot.\nsie ist alt.\n<d>\nhund ist neu.\n\ner ist hoch.\n<d>\nbuch ist alt.\nes ist rot.\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(SOURCE)
    return tmp_path


@pytest.fixture
def translate(adapter_checkpoint):
    return lambda *args: dynfact("translate", *PAIR, "--model", adapter_checkpoint, *args)


def test_results_go_to_standard_output_and_a_summary_ends_standard_error(translate):
    result = translate("in.txt", "--adapt", "denoise", "--strict")
    assert (result.returncode, result.stdout) == (0, TARGET)
    assert result.stderr.count("reconstruction loss") == 3
    assert result.stderr.endswith("7 segments in 3 documents: 0 repaired, 0 flagged\n")


@pytest.mark.slow
def test_standard_input_and_gzip(adapter_checkpoint, translate, folder):
    assert spawn("dynfact", "translate", "-", *PAIR, "--model", adapter_checkpoint, input=SOURCE).stdout == TARGET
    (folder / "in.txt.gz").write_bytes(gzip.compress(SOURCE.encode()))
    translate("in.txt.gz", "-o", "out.txt.gz")
    assert gzip.decompress((folder / "out.txt.gz").read_bytes()).decode() == TARGET


def test_an_empty_file_gives_an_empty_file(translate, folder):
    (folder / "empty.txt").touch()
    assert translate("empty.txt", "-o", "out.txt").returncode == 0
    assert (folder / "out.txt").read_bytes() == b""


def test_docids_keep_input_order_and_the_report_lists_everything(translate, folder):
    (folder / "in.txt").write_text(SOURCE.replace("<d>\n", ""))
    (folder / "ids").write_text("10\n10\n2\n2\n2\n1\n1\n")
    assert translate("in.txt", "--docids=ids", "--adapt=denoise", "--report=r.json").stdout == TARGET.replace(
        "<d>\n", ""
    )
    documents = json.loads((folder / "r.json").read_text())["documents"]
    assert [document["id"] for document in documents] == ["10", "2", "1"]
    assert all(it["adaptation"]["weights_changed"] > 0 for it in documents)
    assert 0 < documents[1]["segments"][2].pop("confidence") < 100
    assert documents[1]["segments"][2] == {
        "line": 5,
        "source": "it is big.",
        "translation": "er ist hoch.",
        "flags": [],
        "repairs": [],
        "missed_terms": [],
        "match": None,
        "matches": [],
    }


def test_strict_fails_on_a_flag_and_still_writes_the_result(translate, folder):
    (folder / "in.txt").write_text("cat is red.\n{name} is old.\n")  # the toy model cannot copy
    result = translate("in.txt", "--strict", "-o", "out.txt")
    assert result.returncode == 1
    assert result.stderr.endswith("1 flagged (1 placeholder) at in.txt:2\n")
    assert (folder / "out.txt").read_text().count("{name}") == 1
    assert translate("in.txt").returncode == 0


def test_a_folder_goes_to_a_folder_with_one_model_load(translate, folder, monkeypatch):
    loads, load = [], devices.load_model
    monkeypatch.setattr(devices, "load_model", lambda *args, **options: loads.append(1) or load(*args, **options))
    (folder / "docs/deep").mkdir(parents=True)
    (folder / "docs/deep/a.md").write_text("# *cat is red.*\n\nit is old.\n")
    (folder / "docs/logo.png").write_bytes(b"\0")
    result = translate("docs", "in.txt", "-o", "out")
    assert "logo.png" in result.stderr
    written = {str(path.relative_to(folder / "out")): path.read_text() for path in (folder / "out").rglob("*.*")}
    assert written == {"deep/a.md": "# *katze ist rot.*\n\nsie ist alt.\n", "in.txt": TARGET, "logo.png": "\0"}
    assert len(loads) == 1


def test_an_interrupted_job_resumes_from_the_last_finished_document(translate, folder, monkeypatch):
    flags = ["in.txt", "--adapt=denoise", "-o", "out.txt", "--report=r.json"]
    done, work = [], translating.translate_documents

    def interrupted_once(resources, documents, names, *rest):
        done.extend(names)
        if done == ["1", "2", "3"]:
            raise KeyboardInterrupt
        return work(resources, documents, names, *rest)

    monkeypatch.setattr(translating, "translate_documents", interrupted_once)
    with monkeypatch.context() as patch:  # the second run groups the documents differently, as another device does
        patch.setattr(translating, "GROUP_CHARACTERS", 1)
        patch.setattr(translating, "CHARACTERS_A_ROW", 0)
        assert translate(*flags).returncode == 130
    assert sorted(os.listdir(folder)) == ["in.txt", "out.txt.resume"]  # noqa: PTH208
    with (folder / "out.txt.resume").open("a") as journal:
        journal.write('{"documents": {"2": "half a li')  # as a kill leaves it

    assert_refused(translate(*flags, "--resume", "--beam=2"), "have changed", "beam")
    assert translate(*flags, "--resume").returncode == 0
    assert done == ["1", "2", "3", "3"]
    assert (folder / "out.txt").read_text() == TARGET
    assert json.loads((folder / "r.json").read_text())["summary"]["segments"] == 7
    assert not (folder / "out.txt.resume").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.txt", "gone.txt"),
        ("in.txt -o in.txt", "overwrite the input"),
        ("in.txt -o link.txt", "overwrite the input"),
        ("in.txt -o .", "overwrite the input"),
        ("in.txt link.txt", "output folder"),
        ("in.txt -o in.txt/out", "in.txt is a file"),
        ("in.txt --resume", "needs an output"),
        ("in.txt --docids link.ids", "link.ids"),
        ("in.txt --docids short.ids", "has 2 lines but in.txt has 10"),
        ("in.txt --beam 0", "beam"),
        ("in.txt --context -1", "context"),
        ("in.txt --adapt-copies 3", "needs --adapt denoise"),
        ("in.txt --adapt nonsense", "invalid choice"),
        ("in.txt --format pdf", "--format"),
        ("in.txt --field text", "jsonl"),
        ("in.txt --report r.csv", "--report"),
        ("in.txt --device nowhere", "nowhere"),
    ],
)
def test_mistakes_are_refused_before_a_model_loads(translate, folder, monkeypatch, arguments, cause):
    monkeypatch.setattr(devices, "load_model", lambda *args, **options: pytest.fail("a model was loaded"))
    (folder / "link.txt").symlink_to("in.txt")
    (folder / "short.ids").write_text("1\n1\n")
    assert_refused(translate(*arguments.split()), cause)
    assert (folder / "in.txt").read_text() == SOURCE


def test_wrong_models_are_refused_and_leave_no_output(translate, folder, data, adapter_checkpoint, sentence_checkpoint):
    (cut := folder / "cut.pt").write_bytes(adapter_checkpoint.read_bytes()[:5000])
    for flags, cause in [
        (["--model", "gone.pt"], "no such file"),
        (["--model", cut], "damaged"),
        (["--model", "in.txt"], "not a checkpoint"),
        (["--model", data], "not a dynfact model"),
        (["--model", sentence_checkpoint, "--adapt=denoise"], "fairseq-train"),
        (["-t", "fr"], "translates en to de"),
    ]:
        assert_refused(translate("in.txt", "-o", "out/result.txt", *flags), cause)
    assert not (folder / "out").exists()


@pytest.mark.slow
def test_a_model_that_cannot_be_downloaded_is_named():
    result = spawn("dynfact", "translate", "in.txt", *PAIR, "--model=nobody/nothing", env={"HF_HUB_OFFLINE": "1"})
    assert_refused(result, "cannot download model nobody/nothing")


def test_an_export_needs_nothing_else_and_is_versioned(translate, folder, adapter_checkpoint):
    assert dynfact("export", adapter_checkpoint, "model").returncode == 0
    assert sorted(path.name for path in (folder / "model").iterdir()) == [
        "dynfact.json",
        "model.safetensors",
        "vocabulary.json",
    ]
    lines = ["cat is red.", "it is old."]
    first, second = (
        Translator("en", "de", model=it, adapt="denoise").translate(lines) for it in (adapter_checkpoint, "model")
    )
    assert (first.lines, first.adaptation.loss_after) == (second.lines, second.adaptation.loss_after)
    assert first.adaptation.loss_after < first.adaptation.loss_before

    assert_refused(dynfact("export", adapter_checkpoint, "model"), "already exists")
    manifest = folder / "model/dynfact.json"
    manifest.write_text(manifest.read_text().replace('"version": 2', '"version": 99'))
    assert_refused(translate("in.txt", "--model=model"), "version 99", "upgrade")


def test_the_api_refuses_what_the_command_line_does(adapter_checkpoint):
    with pytest.raises(DynfactError, match="list of segments"):
        Translator("en", "de", model=adapter_checkpoint).translate("cat is red.")
    with pytest.raises(DynfactError, match="share"):
        Denoising(share=2)


@pytest.mark.parametrize("subwords", ["sentencepiece", "bpe"])
def test_prepare_keeps_boundaries_and_text(folder, subwords):
    (folder / "c.en").write_text(SOURCE)
    (folder / "c.de").write_text(TARGET)
    assert dynfact("prepare", "--train", "c", "c", *PAIR, "--dest=data", f"--subwords={subwords}").returncode == 0
    split = PreparedData(folder / "data").split("train")
    assert list(map(len, split.documents)) == [2, 3, 2] * 2
    assert [split.target.text(index) for index in range(7)] == TARGET.replace("<d>\n", "").splitlines()


@pytest.mark.parametrize(
    ("german", "causes"),
    [
        (None, ["c.de"]),
        (TARGET + "mehr\n", ["c.en has 10 lines", "c.de has 11"]),
        (TARGET.replace("sie ist alt.\n<d>", "<d>\nsie ist alt."), ["boundaries differ at line 3"]),
        (TARGET.replace("<d>\n", ""), ["boundaries differ"]),
    ],
)
def test_prepare_refuses_sides_that_do_not_match(folder, german, causes):
    (folder / "c.en").write_text(SOURCE)
    if german:
        (folder / "c.de").write_text(german)
    assert_refused(dynfact("prepare", "--train", "c", *PAIR, "--dest=data"), *causes)
    assert not (folder / "data").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")  # noqa: PTH110
@pytest.mark.parametrize(
    "command",
    [
        "dynfact --help >/dev/full",
        "dynfact --version >&-",
        "dynfact terms in.txt -s en -t de --no-proposals >/dev/full",
        "dynfact terms in.txt -s en -t de --no-proposals -o /dev/full",
        "dynfact score --reference in.txt --hypothesis in.txt -s en -t de --metrics bleu >/dev/full",
        "dynfact translate in.txt -s en -t de --model $MODEL >/dev/full",
    ],
)
@pytest.mark.slow
def test_a_failed_write_gives_one_line(command, request):
    model = request.getfixturevalue("sentence_checkpoint") if "$MODEL" in command else ""
    assert_refused(spawn("bash", "-c", command, env={"MODEL": str(model)}), "cannot write")


def test_a_closed_pipe_gives_one_line():
    reading, writing = os.pipe()
    os.close(reading)
    assert_refused(spawn("bash", "-c", f"dynfact --help >&{writing}", pass_fds=[writing]), "Broken pipe")
    os.close(writing)
