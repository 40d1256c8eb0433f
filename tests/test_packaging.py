"""What a wheel installs, and what the start-up hook does and does not do."""

import shutil
import sys
import zipfile

import pytest
from programs import ROOT, assert_refused, spawn

pytestmark = pytest.mark.slow


def python(code, **options):
    return spawn(sys.executable, "-c", code, **options)


def test_the_wheel_has_every_module_and_the_hook_and_is_pure_python(tmp_path):
    shutil.copytree(ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "runs"))
    result = spawn(sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "copy")
    assert result.returncode == 0, result.stderr
    names = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    assert {"dynfact_fairseq_hook.pth", "_dynfact_fairseq_hook.py"} <= names
    sources = (path for path in (ROOT / "dynfact").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert {str(path.relative_to(ROOT)) for path in sources} <= names
    assert next(tmp_path.glob("*.whl")).name.endswith("-py3-none-any.whl")


def test_importing_dynfact_and_asking_for_help_load_nothing_heavy(tmp_path):
    code = """
import sys, dynfact.cli.main
try:
    dynfact.cli.main.main(["translate", "--help"])
finally:
    print(sorted({"torch", "fairseq", "transformers", "numpy"} & sys.modules.keys()))
"""
    assert python(code, cwd=tmp_path).stdout.endswith("[]\n")


def test_the_hook_leaves_dataclasses_alone_and_finds_a_loaded_dynfact(tmp_path):
    (tmp_path / "dynfact").mkdir()  # as in the folder above a clone
    code = """
import argparse, dataclasses, sys
import dynfact.errors
before = dict(vars(dataclasses))
import fairseq
assert vars(dataclasses) == before
assert "_FairseqFinder" not in repr(sys.meta_path)
fairseq.utils.import_user_module(argparse.Namespace(user_dir="dynfact"))
print("dynfact_doct" in fairseq.models.ARCH_MODEL_REGISTRY)
"""
    result = spawn(sys.executable, "-P", "-c", code, cwd=tmp_path)
    assert result.stdout == "True\n", result.stderr


def test_without_fairseq_translate_works_and_the_plugin_says_how_to_install_it(corpus, adapter_checkpoint):
    hide = "import sys; sys.modules['fairseq'] = None; "
    arguments = [
        "translate",
        f"{corpus}/test.en",
        "-s=en",
        "-t=de",
        f"--model={adapter_checkpoint}",
        "--adapt=denoise",
    ]
    result = python(f"{hide}from dynfact.cli.main import main; sys.exit(main({arguments}))")
    assert len(result.stdout.splitlines()) == 17, result.stderr
    line = "pip install --no-deps fairseq==0.12.2"
    assert_refused(python(f"{hide}import dynfact.plugin"), line)
    assert line in (ROOT / "README.md").read_text()
