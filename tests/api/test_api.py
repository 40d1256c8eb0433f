"""The Python API: a shared model, resources as objects, files, open documents and scores."""

import ast
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from programs import ROOT
from toy import changed, snapshot

import dynfact
from dynfact import Checks, Denoising, DynfactError, Job, Model, Scoring, Search, TermLearning, Translator
from dynfact.text.words import stemmer

PAIR = ("en", "de")


@pytest.fixture(scope="module")
def model(adapter_checkpoint):
    return Model(*PAIR, adapter_checkpoint)


def outcome(translation):
    """All but the times."""
    adaptation, learning = translation.adaptation, translation.learning
    return (
        translation.segments,
        adaptation and adaptation.loss_after,
        learning and (learning.sentences, learning.losses),
    )


def assert_threads_get_what_they_get_alone(model, jobs):
    def hooks():
        return [len(module._forward_hooks) + len(module._forward_pre_hooks) for module in model.network.modules()]

    before, hooks_before, start = snapshot(model.network), hooks(), Barrier(len(jobs))
    translators = [Translator(*PAIR, model=model, **options) for options, _ in jobs]
    alone = [outcome(translator.translate(lines)) for translator, (_, lines) in zip(translators, jobs, strict=True)]

    def work(translator, job):
        start.wait()
        return [outcome(translator.translate(job[1])) for _ in range(2)]

    with ThreadPoolExecutor(len(jobs)) as threads:
        assert list(threads.map(work, translators, jobs)) == [[expected] * 2 for expected in alone]
    assert len({repr(expected) for expected in alone}) == len(jobs)
    assert (changed(before, snapshot(model.network)), hooks()) == (set(), hooks_before)


def test_four_threads_share_a_translation_model(model):
    lines, strong = ["dog is big.", "it is old.", "cat is red.", "dog is new."], TermLearning(steps=6, modules="all")
    jobs = [
        ({"glossary": {"dog": "baum"}, "memory": {"cat is big.": "buch ist hoch."}}, lines),
        ({"adapt": Denoising(lr=1.0, share=0.3)}, lines[::-1]),
        ({"glossary": {"dog": "buch"}, "adapt": strong}, lines[1:]),
        ({"glossary": {"cat": "haus"}, "adapt": (Denoising(), TermLearning(trigger="token"))}, lines[2:]),
    ]
    assert_threads_get_what_they_get_alone(model, jobs)


def test_threads_share_a_chat_model(tiny_chat_model):
    jobs = [
        ({"checks": Checks(term_repairs=False), "glossary": {"dog": "baum"}, "adapt": "terms"}, ["dog"]),
        ({"adapt": TermLearning(trigger="token")}, ["cat"]),
        ({}, ["dog"]),
    ]
    assert_threads_get_what_they_get_alone(Model(*PAIR, tiny_chat_model), jobs)


def test_threads_share_the_stemmer():
    words = [f"{'un' * (number % 7)}lock{number}ings" for number in range(4000)]
    with ThreadPoolExecutor(4) as threads:
        stems = list(threads.map(stemmer("en"), words))
    assert stems == [word.removesuffix("ings") for word in words]


def test_a_glossary_and_a_memory_as_objects_equal_their_files(model, tmp_path):
    (tmp_path / "g.tsv").write_text("dog\tbaum\n")
    (tmp_path / "m.tsv").write_text("cat is big.\tmieze ist riesig.\n")
    for glossary, memory in [
        (tmp_path / "g.tsv", str(tmp_path / "m.tsv")),
        ({"dog": "baum"}, [("cat is big.", "mieze ist riesig.")]),
        (iter([("dog", ["baum"])]), iter([("cat is big.", "mieze ist riesig.")])),
    ]:
        translator = Translator(*PAIR, model=model, glossary=glossary, memory=memory, adapt="off")
        assert translator.translate(["dog is old.", "cat is big."]).lines == ["baum ist alt.", "mieze ist riesig."]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"glossary": ["dog"]}, "entry 1 of the glossary"),
        ({"glossary": {"dog": ""}}, "entry 1 of the glossary"),
        ({"precision": "bf16"}, "loaded with the precision fp32"),
        ({"adapt": "nonsense"}, "adapt must be"),
        ({"search": Search(beam=2), "beam": 0}, "beam"),
    ],
)
def test_mistakes_are_named(model, options, cause):
    with pytest.raises(DynfactError, match=cause):
        Translator(*PAIR, model=model, **options)


def test_files_and_folders(model, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.md").write_text("# cat is red.\n")
    translator = Translator(*PAIR, model=model, search=Search(beam=2))
    assert translator.translate_file(tmp_path / "in/a.md").text == "# katze ist rot.\n"
    report = translator.translate_file(tmp_path / "in", tmp_path / "out", report=tmp_path / "r.json")
    assert (tmp_path / "out/a.md").read_text() == "# katze ist rot.\n"
    assert (report.text, report.settings["beam"], report.counts()["segments"]) == (None, 2, 1)
    with pytest.raises(DynfactError, match="the job is for en-fr"):
        translator.run(Job([tmp_path / "in/a.md"], "en", "fr"))


@pytest.mark.parametrize("adapt", ["off", "terms"])
def test_open_documents_keep_their_own_context_and_corrections(model, adapt):
    translator = Translator(*PAIR, model=model, adapt=adapt)
    with translator.document() as first, translator.document() as second:
        first.translate("cat is red.")
        second.translate("dog is red.")
        first.learn("tree is new.", "ganz neu.")
        assert [document.translate("it is old.").text for document in (first, second)] == [
            "sie ist alt.",
            "er ist alt.",
        ]
        assert [document.translate("tree is new.").text == "ganz neu." for document in (first, second)] == [True, False]


def test_scoring_lists_equals_scoring_files(tmp_path):
    texts = {
        "reference": ["Das Haus ist sehr alt.", "Es steht leer."],
        "system": ["Das Haus ist sehr neu.", "Es steht leer."],
    }
    for name, lines in texts.items():
        (tmp_path / name).write_text("\n".join(lines))
    scoring = Scoring(metrics=["s_bleu", "chrf"])
    of_files = dynfact.score(
        *PAIR, hypotheses=[tmp_path / "system"], references=[tmp_path / "reference"], scoring=scoring
    )
    of_lists = dynfact.score(*PAIR, hypotheses=[[texts["system"]]], references=[[texts["reference"]]], scoring=scoring)
    assert of_files.systems[0].scores == of_lists.systems[0].scores
    assert 30 < of_lists.systems[0].scores["s_bleu"] < 100
    with pytest.raises(DynfactError, match="same documents"):
        dynfact.score(*PAIR, hypotheses=[[["Das Haus"]]], references=[[texts["reference"]]])


def test_the_command_line_uses_no_private_name():
    trees = [ast.parse(path.read_text()) for path in (ROOT / "dynfact/cli").glob("*.py")]
    attributes = {node.attr for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    assert "Translator" in attributes
    assert not {name for name in attributes if name.startswith("_") and not name.startswith("__")}
