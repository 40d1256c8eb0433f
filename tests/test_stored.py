"""What version 1 of each format holds must open, whole, in every release. These samples are never regenerated."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from programs import assert_refused, dynfact
from safetensors.torch import save_file

from dynfact import DynfactError, Search
from dynfact.data.prepared import PreparedData
from dynfact.decoding.forcing import score_documents
from dynfact.jobs.resume import fingerprint, fingerprint_of_version_1
from dynfact.jobs.setup import Setup
from dynfact.models.loading import load_model
from dynfact.models.tuned import Tuned
from dynfact.reports.translation import translation_page
from dynfact.terms.cache import read_cache

STORED = Path(__file__).parent / "stored"
SAMPLES = STORED / "models-1.jsonl"
"""The vocabulary, then for each model its manifest, the shapes of its weights, and the scores that it gave."""


def scores_of(sample, vocabulary, folder):
    """The weights are a formula of their names, so none need be kept."""
    weights = {
        name: (torch.arange(int(np.prod(shape))) ** 2 * 0.37 + zlib.crc32(name.encode()) % 97)
        .double()
        .sin()
        .float()
        .view(shape)
        / 2
        for name, shape in sample["shapes"].items()
    }
    save_file(weights, folder / "model.safetensors")
    (folder / "dynfact.json").write_text(json.dumps(sample["manifest"]))
    (folder / "vocabulary.json").write_text(json.dumps(vocabulary))
    state = {"dynfact": sample["manifest"] | {"vocabulary": vocabulary}}
    torch.save({"model": {f"network.{name}": it for name, it in weights.items()}, "task_state": state}, folder / "c.pt")
    exported, checkpoint = (
        list(map(sum, score_documents(load_model(path), [[[3, 9, 4], [10, 5], [7, 8, 20]]], [[11, 12], [13], [14, 6]])))
        for path in (folder, folder / "c.pt")
    )
    assert exported == checkpoint
    return exported


@pytest.mark.parametrize("number", range(10))
def test_models_give_the_scores_that_they_gave(number, tmp_path):
    vocabulary, *samples = map(json.loads, SAMPLES.read_text().splitlines())
    assert scores_of(samples[number], vocabulary, tmp_path) == pytest.approx(samples[number]["scores"], abs=5e-3)


def test_prepared_data(tmp_path):
    (tmp_path / "dynfact.json").write_text('{"format": "dynfact data folder", "version": 1, "splits": ["test"]}')
    (tmp_path / "vocabulary.json").write_text(SAMPLES.read_text().splitlines()[0])
    (tmp_path / "test").mkdir()
    arrays = {
        "documents": np.int64([0, 2, 3]),
        "source": np.int32([4, 5, 6, 7]),
        "source.offsets": np.int64([0, 1, 3, 4]),
        "target": np.int32([8, 9, 10]),
        "target.offsets": np.int64([0, 2, 2, 3]),
        "target.text": np.uint8(list("Größeb".encode())),
        "target.text.offsets": np.int64([0, 7, 7, 8]),
    }
    for name, values in arrays.items():
        np.save(tmp_path / "test" / f"{name}.npy", values)
    split = PreparedData(tmp_path).split("test")
    assert [[split.source.tokens(it) for it in document] for document in split.documents] == [[[4], [5, 6]], [[7]]]
    assert [(split.target.tokens(it), split.target.text(it)) for it in range(3)] == [
        ([8, 9], "Größe"),
        ([], ""),
        ([10], "b"),
    ]


def test_a_tuned_folder_and_a_cache(tmp_path):
    manifest = {"format": "dynfact tuned model", "version": 1, "base": "a/b", "adapters": 1, "learning": {"rank": 4}, "history": []}  # fmt: skip
    (tmp_path / "dynfact.json").write_text(json.dumps(manifest))
    assert Tuned.named(tmp_path) == Tuned("a/b", [tmp_path / "adapter-1"], tmp_path / "start.safetensors", {"rank": 4})
    stored = {
        "format": "dynfact discourse cache",
        "version": 1,
        "languages": ["en", "de"],
        "terms": {"Munich": "München"},
        "examples": {"Munich": ["In Munich.", "In München."]},
        "antecedent": "Munich",
        "summaries": ["A city.", "Eine Stadt."],
        "sentences": [["In Munich.", "In München."]],
    }
    (tmp_path / "c.json").write_text(json.dumps(stored))
    again = json.loads(json.dumps(read_cache(tmp_path / "c.json", ("en", "de")).to_dict()))
    assert all(again[name] == stored[name] for name in stored.keys() - {"version"})
    (tmp_path / "c.json").write_text(json.dumps(stored | {"version": 99}))
    with pytest.raises(DynfactError, match="upgrade dynfact"):
        read_cache(tmp_path / "c.json", ("en", "de"))


@pytest.fixture
def old_job(tmp_path, monkeypatch):
    """The command whose report and resume file are the samples, among the files that it had."""
    monkeypatch.chdir(tmp_path)
    vocabulary, sample, *_ = map(json.loads, SAMPLES.read_text().splitlines())
    Path("model").mkdir()
    scores_of(sample, vocabulary, Path("model"))
    Path("model/c.pt").unlink()
    Path("g.tsv").write_text("dog\tbaum\n")
    Path("in.txt").write_text("<d>\ndog is big\n<d>\ncat is old\n")
    for path in [*Path("model").iterdir(), Path("g.tsv")]:
        os.utime(path, ns=(0, 0))
    return "translate in.txt -s en -t de --model model --glossary g.tsv --adapt terms --terms-rank 2 --beam 2 -o out.txt --report r.json".split()


def assert_holds(new, old):
    """All of `old` is in `new`, with numbers of the same kind."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert isinstance(new, float) if isinstance(old, float) else new == old


def test_a_report_has_all_that_it_had_and_an_old_one_still_makes_a_page(old_job):
    old = json.loads((STORED / "report-1.json").read_text())
    assert dynfact(*old_job).returncode == 0
    assert_holds(json.loads(Path("r.json").read_text()), old)
    assert "baum" in translation_page(old, None)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_resume_files_documents_are_kept(old_job, version):
    Path("out.txt.resume").write_text((STORED / f"resume-{version}.jsonl").read_text().replace("klein", "kept"))
    assert_refused(dynfact(*old_job, "--resume", "--terms-steps=2"), "cannot resume")
    assert dynfact(*old_job, "--resume").returncode == 0
    assert ["kept" in line for line in Path("out.txt").read_text().splitlines()] == [False, True, False, False]
    assert json.loads(Path("r.json").read_text())["summary"]["segments"] == 2


def test_a_resume_files_sentences_are_kept(old_job):
    Path("in.txt").write_text("<b>dog</b> is big\ncat is old\n")
    Path("out.txt.resume").write_text((STORED / "resume-3-sentences.jsonl").read_text().replace("klein", "kept"))
    assert dynfact(*"translate in.txt -s en -t de --model model --beam 2 -o out.txt --resume".split()).returncode == 0
    first, second = Path("out.txt").read_text().splitlines()
    assert ("kept" in first, first.count("<b>"), first.count("</b>"), "kept" in second) == (True, 1, 1, False)


def test_a_setting_of_a_later_release_does_not_refuse_a_resume_file():
    @dataclass(frozen=True, kw_only=True)
    class LaterSetup(Setup):
        dialect: str | None = None

    given = {"source_lang": "en", "target_lang": "de", "model": "a/b", "search": Search(beam=2)}
    for formula in (fingerprint, fingerprint_of_version_1):
        assert formula([], LaterSetup(**given)) == formula([], Setup(**given))
        assert formula([], LaterSetup(**given, dialect="Swiss")) != formula([], Setup(**given))
