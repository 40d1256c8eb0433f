"""The first command, without --model. Nothing here reaches the network."""

import shlex
from itertools import permutations

import pytest
from programs import assert_refused, dynfact

from dynfact import DynfactError, Model
from dynfact.models.importers.huggingface import ModelFiles
from dynfact.models.published import DEFAULTS, choices, default_choice, suggestion


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    def refuse(*_):
        raise ConnectionError("the network is down")

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my notes.txt").write_text("Good morning.\n")


@pytest.mark.parametrize(
    ("pair", "name", "tag"),
    [
        ("en-US de-AT", "t5-base", ""),
        ("de en", "opus-mt-de-en", ""),
        ("zh-TW eng", "opus-mt-zh-en", ""),
        ("en pt", "opus-mt-tc-big-en-pt", ">>por<<"),
        ("en pt-BR", "opus-mt-tc-big-en-pt", ">>pob<<"),
        ("en zh-TW", "opus-mt-en-zh", ">>cmn_Hant<<"),
        ("en sr-Latn", "opus-mt-en-zls", ">>srp_Latn<<"),
        ("en ja", "opus-tatoeba-en-ja", ""),
        ("en ko", "m2m100_418M", "__ko__"),
        ("en pl", "opus-mt-en-zlw", ">>pol<<"),
        ("en tr", "opus-mt-tc-big-en-tr", ""),
        ("pt-BR en", "opus-mt-roa-en", ""),
    ],
)
def test_defaults(pair, name, tag):
    choice = default_choice(tuple(pair.split()))
    assert (choice.name.partition("/")[2], choice.target_tag) == (name, tag)


def test_every_common_pair_has_a_model_that_may_be_used_commercially():
    assert {model.licence for model in DEFAULTS} == {"Apache-2.0", "CC-BY-4.0", "MIT"}
    for pair in permutations("en de fr es it pt nl pl tr ru ar ja ko zh".split(), 2):
        assert suggestion(pair) in choices(pair)
        assert "NC" not in suggestion(pair).licence
        assert default_choice(pair) or "en" not in pair


def test_the_list_marks_the_default_and_what_is_non_commercial():
    lines = [line.split() for line in dynfact("models", "-s", "en", "-t", "pt").stdout.splitlines()]
    assert lines[1] == ["Helsinki-NLP/opus-mt-tc-big-en-pt", ">>por<<", "CC-BY-4.0", "yes"]
    assert lines[-1] == ["facebook/nllb-200-distilled-600M", "por_Latn", "CC-BY-NC-4.0,", "non-commercial"]
    result = dynfact("models", "-s", "ja", "-t", "zh-Hant")
    assert "m2m100" not in result.stdout
    assert result.stdout.endswith("-s ja -t zh-Hant --model google/madlad400-3b-mt\n")
    assert_refused(dynfact("models", "-s", "en", "-t", "Portuguese"), "did you mean pt?")


@pytest.mark.parametrize(
    ("pair", "cause", "model"),
    [
        ("ja ko", "cannot download model Helsinki-NLP/opus-mt-ja-ko", "facebook/m2m100_418M"),
        ("en pt", "cannot download model Helsinki-NLP/opus-mt-tc-big-en-pt", "facebook/m2m100_418M"),
        ("en ko", "cannot download model facebook/m2m100_418M", "google/madlad400-3b-mt"),
        ("en fur", "non-commercial", "facebook/nllb-200-distilled-600M"),
    ],
)
def test_the_error_ends_in_a_command_that_asks_for_a_multilingual_model(pair, cause, model):
    source, target = pair.split()
    result = dynfact("translate", "my notes.txt", "-s", source, "-t", target)
    assert_refused(result, cause)
    program, *arguments = shlex.split(result.stderr.partition("run: ")[2])
    again = dynfact(*arguments)
    assert_refused(again, f"cannot download model {model}")
    assert (program, "multilingual" in again.stderr) == ("dynfact", False)


def test_weights_that_fail_to_download_get_the_same_advice(monkeypatch, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "marian"}')
    monkeypatch.setattr(
        "huggingface_hub.try_to_load_from_cache", lambda _, name: name if name == "config.json" else None
    )
    monkeypatch.setattr("dynfact.models.importers.huggingface.describe", lambda *_: (None, None))
    assert ModelFiles("a/b").family == "marian"
    with pytest.raises(DynfactError, match=r"network is down.* add --model facebook/m2m100_418M$"):
        Model("de", "en")
