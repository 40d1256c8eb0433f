"""The shell examples, end to end at their smallest."""

import json
import random
import re
import subprocess

import pytest
from programs import ROOT, SPAWNING, TINY, assert_refused, field, spawn
from toy import NOUNS, long_document, write_corpus

from dynfact.models.loading import load_model

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("warm_programs")]

SAVE_ONCE = {"TRAIN_FLAGS": "--validate-interval 1000 --save-interval 1000"}  # a toy epoch is two updates
QUICK = {"SIZE": "small", "UPDATES": "120", "DOCUMENTS": "2", "OMP_NUM_THREADS": "1"} | SAVE_ONCE
CHINESE = {"dog": "狗", "tree": "树", "cat": "猫", "door": "门", "house": "房子", "book": "书", "it": "它", "is": "很",
           "big": "大", "small": "小", "old": "旧", "new": "新", "red": "红"}  # fmt: skip


def documents(count):
    return [long_document(random.Random(seed), 4) for seed in range(count)]


def scores(table):
    return {row[0]: float(row[1]) for row in re.findall(r"^\| (.+?) +\| +([\d.]+)\*? \|", table, re.M)}


@pytest.fixture
def repository(tmp_path):
    """Laid out like the published one, which has no training set for Europarl."""
    for name, splits in [
        ("IWSLT2017", ["train", "dev", "test"]),
        ("NC-2016", ["dev", "test"]),
        ("Europarl7", ["dev", "test"]),
    ]:
        (folder := tmp_path / "repository/data" / name).mkdir(parents=True)
        for split in splits:
            write_corpus(folder / split, documents(60))
            for language in ("en", "de"):
                (folder / f"{split}.{language}").rename(folder / f"concatenated_en2de_{split}_{language}.txt")
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m data"):
        subprocess.run(["git", *command.split()], cwd=tmp_path / "repository", check=True, capture_output=True)
    return {"REPOSITORY": f"file://{tmp_path / 'repository'}"}


def test_ted_downloads_trains_prints_a_table_and_runs_only_the_stages_that_changed(repository, tmp_path):
    def run(**settings):
        return spawn(ROOT / "examples/recipes/ted.sh", "work", env=QUICK | repository | settings, cwd=tmp_path)

    first, second = run(), run()
    assert first.returncode == 0, first.stderr
    assert scores(first.stdout).keys() == {"doct", "+ adapter", "Transformer"}
    assert min(scores(first.stdout).values()) > 40
    assert re.search(r"^sentence: about \d+ minutes to go", first.stderr, re.M)
    assert "\\toprule" in (tmp_path / "work/table.tex").read_text()
    adapted = tmp_path / "work/translation-doct-adapted.0.hyp"
    assert re.fullmatch(r"(\w+ ist \w+\.\n){8}", whole := adapted.read_text())
    assert second.stdout == first.stdout
    assert second.stderr.count("already done") == len(second.stderr.splitlines()) == 8

    in_shards = run(ADAPT_FLAGS="--adapt-clip 1.0", SHARDS="2")
    assert re.findall(r"^(\S+): \d+ s", in_shards.stderr, re.M) == ["translate-doct-adapted"]
    assert adapted.read_text() == whole
    longer = run(UPDATES="121")
    assert (longer.returncode, longer.stdout) == (2, "")
    assert "other settings" in longer.stderr and "< 120 > 121" in longer.stderr


def test_the_ablations_offer_a_sheet_whose_corrections_make_the_row_for_real_feedback(tmp_path):
    write_corpus(tmp_path / "ted.train", documents(60))
    write_corpus(tmp_path / "ted.dev", documents(2))
    write_corpus(tmp_path / "ted.test", [long_document(random.Random(0), 32)])
    settings = QUICK | {"ABLATIONS": "doct", "SETTINGS": "paper", "UPDATES": "2", "METRICS": "s_bleu"}
    settings |= {"GENERATE_FLAGS": "--beam 1 --max-len-a 0 --max-len-b 4", "ADAPT_FLAGS": "--adapt-copies 1"}

    def run(**more):
        result = spawn(ROOT / "examples/recipes/ted.sh", "work", ".", env=settings | more, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result

    first = run()
    assert re.findall(r"^Table (\d+)", first.stdout, re.M) == ["4", "5", "6", "7", "9", "10"]
    assert (tmp_path / "work/test0.en").read_text().count("<d>") == 2  # the paper cuts documents at 30 sentences
    sheet = tmp_path / re.search(r"FEEDBACK=(\S+)", first.stderr)[1]
    entries = map(json.loads, sheet.read_text().splitlines())
    sheet.write_text(corrected := "".join(json.dumps(it | {"answer": it["original"]}) + "\n" for it in entries))
    second = run(FEEDBACK=str(sheet))
    assert re.findall(r"^(\S+): \d+ s", second.stderr, re.M) == ["translate-doct-feedback"]
    assert scores(second.stdout).keys() - scores(first.stdout).keys() == {"Real feedback"}
    real, fake, none = (
        [float(fields[0]) for _, fields in field((tmp_path / f"work/translation-doct-{name}.0.out").read_text(), "H")]
        for name in ("feedback", "own-feedback", "adapted")
    )
    assert real != fake != none
    run()
    assert sheet.read_text() == corrected


def test_the_table_has_averages_spreads_stars_and_several_references(tmp_path):
    right, wrong = "the dog is very old today\n", "a cat was new\n"
    for corpus, (name, systems) in enumerate({"a": (right, right), "b": (right, wrong)}.items()):
        (work := tmp_path / name).mkdir()
        (work / "tests.txt").write_text(f"set{corpus}\n")
        (work / "rows.tsv").write_text("Table 1\tours\tours\tbase\n")
        for suffix, line in {"zh": "狗\n", "en": "nothing like it at all\n", "en1": right}.items():
            (work / f"test0.{suffix}").write_text(f"<d>\n{line}" * 12, encoding="utf-8")
        for seed, line in zip(("", "-seed2"), systems, strict=True):
            (work / f"translation-ours{seed}.0.hyp").write_text(line * 12)
            (work / f"translation-base{seed}.0.hyp").write_text(wrong * 12)
    flags = ["--dest=table", "--languages", "zh", "en", "--metrics=s_bleu", "--seeds", "1", "2"]
    result = spawn("python", ROOT / "examples/recipes/table.py", "a", "b", *flags, cwd=tmp_path)
    assert re.search(r"100.00 ± 0.00\* \| +50.00 ± 70.71 \| +75.00 ± 35.36 \|", result.stdout), result.stderr


@pytest.mark.parametrize("name", ["news", "europarl", "zh-en"])
def test_a_training_set_that_cannot_be_downloaded_is_asked_for(name, repository, tmp_path):
    result = spawn(ROOT / f"examples/recipes/{name}.sh", tmp_path / "work", env=QUICK | repository)
    assert result.returncode == 2
    assert ("licensed" if name == "zh-en" else f"{name}.train.en") in result.stderr


def test_chinese_is_segmented_and_english_lowercased_and_detokenised(tmp_path):
    for split in ("train", "dev", "test02", "test03"):
        english = [source or "<d>" for it in documents(60) for source, _ in [("", ""), *it]]
        chinese = [
            "".join(CHINESE.get(word, word) for word in re.split(r" |(?=\.)", line)).replace(".", "。")
            for line in english
        ]
        (tmp_path / f"nist.{split}.en").write_text("\n".join(line.capitalize() for line in english) + "\n")
        (tmp_path / f"nist.{split}.zh").write_text("\n".join(chinese) + "\n", encoding="utf-8")
    (tmp_path / "nist.test02.en1").write_text((tmp_path / "nist.test02.en").read_text().replace("<d>\n", ""))
    result = spawn(
        ROOT / "examples/recipes/zh-en.sh",
        tmp_path / "work",
        tmp_path,
        env=QUICK | {"ARCHITECTURES": "gcnmt", "SETTINGS": "paper"},
    )
    assert result.returncode == 0, result.stderr
    assert re.search("nist.test02 s-BLEU .* nist.test03 s-BLEU .* Average METEOR", result.stdout)
    assert "--adapt-lr\n0.1\n" in (tmp_path / "work/translate-gcnmt-adapted.settings").read_text()
    assert (tmp_path / "work/test0.en1").read_text() == (tmp_path / "work/test0.en").read_text()
    assert min(scores(result.stdout).values()) > 40
    assert re.fullmatch(r"([a-z]+ is [a-z]+\.\n){8}", (tmp_path / "work/translation-gcnmt-adapted.1.hyp").read_text())


@pytest.fixture(scope="module")
def from_scratch(tmp_path_factory):
    """The folder, and what the script printed."""
    folder = tmp_path_factory.mktemp("scratch")
    for split, count in [("memory", 60), ("dev", 4), ("test", 2)]:
        write_corpus(folder / split, documents(count))
    settings = {"UPDATES": "150", "LATER_UPDATES": "2", "ADAPTER_UPDATES": "2", "VOCABULARY": "80"}
    settings |= {"SIZE_FLAGS": " ".join(TINY), "MODELS": "doct", "SETS": "dev", "OMP_NUM_THREADS": "1"}
    result = spawn(ROOT / "examples/from-scratch.sh", folder, folder / "work", env=settings | SAVE_ONCE)
    assert result.returncode == 0, result.stderr
    return folder, result.stdout


def test_from_scratch_trains_scores_and_exports_a_model_that_translates(from_scratch):
    folder, table = from_scratch
    rows = re.findall(r"^\| .+? \| ([\d.]+) (\([-+][\d.]+ \[.+\]\) )?\|$", table, re.M)
    assert [bool(difference) for _, difference in rows] == [False] + [True] * 6
    assert min(float(bleu) for bleu, _ in rows) > 40
    assert load_model(folder / "work/model").adapter


def test_the_benchmarks_of_a_model_from_scratch(from_scratch):
    folder, _ = from_scratch

    def printed(script, *args):
        result = spawn("python", ROOT / "scripts/benchmarks" / script, *args, env={"OMP_NUM_THREADS": "1"})
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    dev, model = folder / "dev", folder / "work/model"
    sentence, doct = printed("context_use.py", dev, folder / "work/longer/checkpoint_last.pt", model)
    assert re.search(r"[+−]0.0000 \[.0.0000, .0.0000\] in another", sentence)
    rows = [str({"ceiling": True, "lr": 0}), str({"ceiling": True, "lr": 0.1})]
    plain, unchanged, adapted = printed("adaptation.py", model, dev, *rows)
    assert re.search(r"[\d.]+ nats", plain)[0] == re.search(r"[\d.]+ nats", doct)[0]
    assert [bool(re.search(r": .0.0000 \[.0.0000, .0.0000", it)) for it in (unchanged, adapted)] == [True, False]
    own, control = printed("adapter_accuracy.py", dev, model)
    assert own.partition(": ")[2] != control.partition(": ")[2]


@pytest.mark.parametrize("setting", [{"MODELS": "doct hann"}, {"SETS": "valid"}])
def test_from_scratch_refuses_an_unknown_name_before_any_work(setting, tmp_path):
    for split in ("memory", "dev", "test"):
        write_corpus(tmp_path / split, documents(1))
    result = spawn(ROOT / "examples/from-scratch.sh", tmp_path, tmp_path / "work", env=setting)
    assert_refused(result, *setting)
    assert not (tmp_path / "work").exists()


def test_quickstart_on_a_tiny_model(sentence_checkpoint, tmp_path):
    for name in ("train-ende/toy", "benchmarks/ted.dev", "benchmarks/news.dev"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_corpus(tmp_path / name, documents(8))
    (tmp_path / "train-ende/toy.docids").write_text("".join(f"{line // 5}\n" for line in range(40)))
    settings = {
        "MODEL": str(sentence_checkpoint),
        "DOCT_UPDATES": "2",
        "ADAPTER_UPDATES": "2",
        "OMP_NUM_THREADS": "1",
    }
    result = spawn(ROOT / "examples/quickstart.sh", tmp_path, tmp_path / "work", env=settings)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("reconstruction loss") == 5
    assert "BLEU on 20 sentences" in result.stdout
    assert [float(score) > 40 for score in re.findall(r"^  ([\d.]+)  ", result.stdout, re.M)] == [True] * 3


def test_the_study_trains_the_best_model_and_its_control_and_keeps_its_results(sentence_checkpoint, tmp_path):
    sets = [f"benchmarks/{name}.{split}" for name in ("ted", "news", "europarl") for split in ("dev", "test")]
    for name in ["train-ende/toy", *sets]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_corpus(tmp_path / name, documents(2 if name in sets else 200))
    items = [
        {"source_context": [f"{noun} is old."], "target_context": [f"{german} ist alt."], "source": "it is red."}
        | {"reference": f"{own} ist rot.", "contrastive": [f"{it} ist rot." for it in {"er", "sie", "es"} - {own}]}
        for noun, (german, own) in NOUNS.items()
    ]
    (tmp_path / "contrapro").mkdir()
    (tmp_path / "contrapro/contrapro.test.jsonl").write_text("\n".join(map(json.dumps, items)))
    command = ["python", ROOT / "scripts/benchmarks/study.py", tmp_path, tmp_path / "work", "context", "test", "copies"]
    settings = {"UPDATES": "10", "ADAPTER_UPDATES": "2", "OMP_NUM_THREADS": "1"}
    first, second = (spawn(*command, f"--model={sentence_checkpoint}", env=settings) for _ in "ab")
    assert first.returncode == 0, first.stderr
    assert re.search(r"without context +\| 33.3 ", first.stdout)
    assert re.search(r"^\| The document +\| 15 .*\[", first.stdout, re.M)
    assert re.search(r"^\| Mean +\| .*\[", first.stdout, re.M)
    assert re.search(r"Fewest weights changed.*\n.*\n\| 6 +\| [1-9]", first.stdout)
    assert "95% interval" in (tmp_path / "work/copies.svg").read_text()
    assert (second.stdout, second.stderr) == (first.stdout, "")
    assert load_model(tmp_path / "work/best/model").history == "draft"
    news = spawn(*command[:4], "test", "--test-sets", "news", env=settings).stdout
    assert re.findall(r"^\| (TED|News|Europarl) ", news, re.M) == ["News"]
    assert re.search(r"Fewest weights changed.*\n.*\n\| 2 +\| [1-9]", news)


def test_pairs_are_chosen_for_the_gender_of_it(tmp_path):
    pairs = [("A lamp.", "Eine Lampe."), ("It works.", "Sie geht."), ("They like it.", "Sie mögen es."), ("It won.", "Er siegte.")]  # fmt: skip
    write_corpus(tmp_path / "all", [pairs, [("It ends.", "Er endet.")]])
    flags = ["--dest", tmp_path / "some", "--neuter=0"]
    assert spawn("python", ROOT / "examples/pronoun_pairs.py", tmp_path / "all", *flags).returncode == 0
    assert (tmp_path / "some.en").read_text() == "<d>\nThey like it.\nIt won.\n<d>\nA lamp.\nIt works.\n"


def test_the_adadpi_recipe_tunes_on_chapters_and_rewards_comet(tiny_chat_model, tmp_path):
    """COMET's program is a script here, which notes what it was asked to score."""
    for split, count in [("train", 40), ("valid", 4), ("test", 1)]:
        write_corpus(tmp_path / split, [long_document(random.Random(seed), 2) for seed in range(count)])
        for file in tmp_path.glob(f"{split}.*"):
            file.write_text('<BOOK id="1">\n' + file.read_text().replace("<d>", '<CHAPTER id="1">') + "</BOOK>\n")
    (comet := tmp_path / "comet-score").write_text(
        '#!/bin/sh\nwhile [ "$1" != -s ]; do shift; done\necho >> "$0.calls"\n'
        """awk '{ print "Segment " NR " score: 0.25" }' "$2"\n"""
    )
    comet.chmod(0o755)
    (glossary := tmp_path / "g.tsv").write_text("".join(f"{noun}\t{german}\n" for noun, (german, _) in NOUNS.items()))
    settings = {
        "MODEL": str(tiny_chat_model),
        "DIRECTIONS": "en-de",
        "METHODS": "grpo",
        "SETTINGS": "paper",
        "STEPS": "1",
        "TERMS_FLAGS": f"--glossary {glossary}",  # this model's own drafts are all flagged, and so no lessons
    }
    settings |= {"TUNE_FLAGS": "--batch-size 2 --generations 2 --held-out 2", "PATH": f"{tmp_path}:{SPAWNING['PATH']}"}
    result = spawn(ROOT / "examples/recipes/adadpi.sh", tmp_path / "work", "guofeng", tmp_path, env=settings)
    assert result.returncode == 0, result.stderr
    systems = re.findall(r"[\w-]+(?= \|)", result.stdout.split("| Score")[1].splitlines()[0])
    assert systems[:6] == ["sentence", "context", "doc2doc", "adadpi", "grpo", "adadpi-grpo"]
    assert re.search(r"\| COMET +\| +25.00", result.stdout)
    assert re.search(r"adadpi: [1-9]\d* update.*adadpi-grpo: [1-9]\d* update", result.stderr, re.S)
    assert len((tmp_path / "comet-score.calls").read_text()) > 1  # more than the table's
    assert len((tmp_path / "work/guofeng.en-de/adadpi").read_text().splitlines()) == 3
