"""Each score on cases worked out on paper, and against the sacrebleu program."""

import json
import random
import sys

import numpy as np
import pytest
from programs import assert_refused, dynfact, spawn

from dynfact.metrics.alignments import Aligned
from dynfact.metrics.apt import apt
from dynfact.metrics.evaluation import compare
from dynfact.metrics.ltcr import ltcr, ltcr_1
from dynfact.metrics.meteor import meteor
from dynfact.metrics.registry import Corpus, Tally, share


def corpus_of(*sizes, references=(), pair=("en", "de")):
    return Corpus(*pair, None, list(references), [str(it) for it in sizes], list(sizes))


def word_for_word(*pairs):
    """A target word `_` is no word, and leaves its source word unaligned."""
    sides = [(source.split(), target.split()) for source, target in pairs]
    return [Aligned.of(s, t, [(i, i) for i, word in enumerate(t) if word != "_"]) for s, t in sides]


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*flags, target="de", **files):
        for name, lines in files.items():
            (tmp_path / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return dynfact("score", "-s", "en", "-t", target, *" ".join(flags).split())

    return run


def scores(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("language", "words", "ours", "theirs"),
    [
        ("de", "Das das Haus, ist groß. klein (alt) 3.5", "", []),
        ("de", "Das das Haus, ist groß. klein (alt) 3.5", "--lowercase", ["-lc", "--chrf-lowercase"]),
        ("zh", "我们 今天 去 北京 。 大学", "", []),
        ("ja", "私は 今日 東京に 行きます 。 大学", "", []),
    ],
)
def test_bleu_and_chrf_are_the_sacrebleu_programs(score, tmp_path, language, words, ours, theirs):
    rng, space = random.Random(0), " " * (language == "de")
    texts = {name: [space.join(rng.choices(words.split(), k=rng.randint(0, 12))) for _ in range(60)] for name in "abh"}
    ids = [str(line // 20) for line in range(60)]
    (found,) = scores(
        score("--reference a b --hypothesis h --docids ids --json", ours, target=language, ids=ids, **texts)
    )

    def program(*names):
        flags = ["-l", f"en-{language}", "-m", "bleu", "chrf", "-w", 4, *theirs]
        return json.loads(spawn("sacrebleu", *names[:2], "-i", names[2], *flags).stdout)

    bleu, chrf = program("a", "b", "h")
    assert [found["s_bleu"], found["chrf"]] == pytest.approx([bleu["score"], chrf["score"]], abs=0.001)
    assert found["signatures"]["s_bleu"] == bleu["signature"]
    for name, lines in texts.items():
        (tmp_path / f"{name}2").write_text("".join(" ".join(lines[at : at + 20]) + "\n" for at in (0, 20, 40)))
    assert found["d_bleu"] == pytest.approx(program("a2", "b2", "h2")[0]["score"], abs=0.001)


@pytest.mark.parametrize(
    ("hypothesis", "expected"),
    [
        ("the cat sat on the mat", 1 - 0.5 * (1 / 6) ** 3),
        ("on the mat the cat sat", 1 - 0.5 * (2 / 6) ** 3),
        ("The cats sat", 3 / (0.9 * 6 + 0.1 * 3) * (1 - 0.5 * (1 / 3) ** 3)),
        ("dog", 0),
    ],
)
def test_meteor(hypothesis, expected):
    corpus = corpus_of(1, references=[["the cat sat on the mat"]], pair=("de", "en"))
    assert meteor(corpus, [hypothesis]).score == pytest.approx(100 * expected)


def test_ltcr_sums_pairs_over_documents():
    aligned = word_for_word(("the castle", "die Burg"), ("castles", "Burgen"), ("castle", "Schloss"), ("river", "Fluss"), ("river", "Fluss"), ("castle", "Burg"))  # fmt: skip
    assert ltcr(corpus_of(3), aligned[:3])["ltcr"].score == pytest.approx(100 / 3)
    assert ltcr(corpus_of(3, 3), aligned)["ltcr"].score == pytest.approx(100 * 2 / 4)
    assert ltcr(corpus_of(2), word_for_word(("river", "_"), ("river", "_")))["ltcr"].score == 0
    assert ltcr(corpus_of(1), aligned[:1])["ltcr"].score is None


@pytest.mark.parametrize(
    ("translations", "exact", "fuzzy"),
    [("Rom Rom Ruhm", 50, 50), ("Ruhm Stadt Stadt", 0, 0), ("Rome Rom Ruhm Rom", 50, 50), ("Rom Roms Rome", 50, 100), ("Rom", None, None)],
)  # fmt: skip
def test_ltcr_1(translations, exact, fuzzy):
    aligned = word_for_word(*(("in Rome", f"in {it}") for it in translations.split()))
    found = ltcr_1(corpus_of(len(aligned)), aligned)
    assert (found["ltcr_1"].score, found["ltcr_1_fuzzy"].score) == (exact, fuzzy)


def test_apt_weighs_identical_and_equivalent_pronouns():
    pairs = [("er", "er"), ("das", "es"), ("sie", "er"), ("_", "es"), ("_", "_")]
    ours, theirs = (word_for_word(*(("it is", f"{it[side]} ist") for it in pairs)) for side in (0, 1))
    assert apt(corpus_of(5), ours, theirs)["apt"].score == pytest.approx(100 * 1.5 / 5)
    unlinked = [Aligned.of(["it", "is"], ["er", "ist"], [(1, 1)])]
    assert apt(corpus_of(1), unlinked, theirs[:1])["apt"].score == 100
    chinese = word_for_word(("她 来", "she comes"), ("他 来", "he comes"))
    assert apt(corpus_of(2, pair=("zh", "en")), chinese[:1] * 2, chinese)["apt"].score == 50
    assert apt(corpus_of(2, pair=("zh", "en")), chinese[:1] * 2, chinese, chinese[::-1])["apt"].score == 100


def test_term_recall(score):
    files = {
        "g.tsv": ["storage\tSpeicher", "storage type\tLagertyp", "order\tAuftrag"],
        "s": ["The storage type and the Storage.", "An order and an order.", "Reorder it."],
        "r": ["Der Lagertyp und der Speicher.", "Ein Auftrag und ein Auftrag.", "-"],
        "h": ["Der Typ und die Speicherressourcen.", "Aufträge und Bestellungen.", "Auftrag"],
    }
    (found,) = scores(score("--source s --reference r --hypothesis h --glossary g.tsv --json", **files))
    assert (found["term_recall"], found["term_recall_exact"], found["reference"]["term_recall"]) == (50, 0, 100)


def test_copying_and_repeating_are_made_plain(score):
    source = ["it castle river", "it castle river", "it castle river"]
    files = {"s": source, "r": ["er Burg Fluss", "sie Burg Strom", "es Schloss Fluss"], "one": ["es Ding Ding"] * 3}
    flags = "--source s --reference r --hypothesis r s one --alignments a a a --reference-alignments a"
    good, copy, one = scores(score(flags, "--json", a=["0-0 1-1 2-2"] * 3, **files))
    assert (good["warnings"], copy["ltcr"], one["ltcr"], copy["apt"]) == ([], 100, 100, 0)
    assert "copies the source" in copy["warnings"][0]
    assert "repeats a few words" in one["warnings"][0]
    assert "repeats one pronoun" in one["warnings"][1]
    assert "Warning: s: its LTCR may be high" in score(flags).stdout
    assert good["ltcr_1"] is None
    assert "undefined" in score(flags).stdout
    assert_refused(score(flags, a=["0-0", "0-3", ""]), "line 2", "0-3")


@pytest.mark.slow
def test_the_aligner_on_multilingual_bert(score):
    files = {
        "s": ["The castle is old.", "", "We saw it, the castle.", "Nobody lives in the castle."],
        "r": ["Die Burg ist alt.", "", "Wir haben sie gesehen, die Burg.", "In der Burg wohnt niemand."],
        "h": ["Die Burg ist alt.", "", "Wir haben es gesehen, das Schloss.", "In der Burg wohnt niemand."],
    }
    ours, same = scores(score("--source s --reference r --hypothesis h r --metrics ltcr apt --json", **files))
    assert (round(ours["ltcr"]), same["ltcr"], ours["apt"], same["apt"]) == (33, 100, 0, 100)
    assert scores(score("--source s --reference r h --hypothesis h --metrics apt --json"))[0]["apt"] == 100


def test_equal_systems_are_called_different_one_time_in_twenty_and_as_the_interval_says():
    generator, corpus = np.random.default_rng(0), corpus_of(*[1] * 60)

    def system():
        return share([(score, 1) for score in generator.normal(size=60)], "")

    trials = [compare(corpus, system(), system(), 199) for _ in range(400)]
    assert all((it.p < 0.05) == (not it.interval[0] <= 0 <= it.interval[1]) for it in trials)
    assert 0.02 < np.mean([it.p < 0.05 for it in trials]) < 0.075 < np.mean([it.sacrebleu_p < 0.05 for it in trials])
    assert 0.45 < np.mean([it.p for it in trials]) < 0.55


def test_the_bootstrap_resamples_documents():
    """A gain in one document of ten is no evidence, however many segments show it."""
    baseline = share([(0, 1)] * 200, "")
    one_document, everywhere = share([(1, 1)] * 20 + [(0, 1)] * 180, ""), share(([(1, 1)] * 2 + [(0, 1)] * 18) * 10, "")
    lucky, real = (compare(corpus_of(*[20] * 10), baseline, it, 1000) for it in (one_document, everywhere))
    assert (lucky.difference, lucky.interval[0], real.interval) == (10, 0, (10, 10))
    assert real.p < 0.01 < 0.05 < lucky.p
    assert compare(corpus_of(*[20] * 10), baseline, baseline, 100).p == 1
    by_document = Tally(np.array([[1, 2]]), baseline.formula, "", by_document=True)
    assert compare(corpus_of(200), by_document, by_document, 100).p is None


def test_logs_and_other_formats_score_as_plain_text_does(score):
    lines = ["eins zwei drei vier", "fünf sechs sieben acht", "neun zehn elf zwölf"]
    log = ["2026 | INFO | start", "S-2\tx", f"D-2\t-0.1\t{lines[2]}", "H-0\t-1\t▁e", f"D-0\t-1\t{lines[0]}", "D-0\t-2\tworse", f"D-1\t-1\t{lines[1]}"]  # fmt: skip
    files = {"r": ["<d>", *lines[:2], "<d>", lines[2]], "log": log, "h.jsonl": [json.dumps({"mt": it}) for it in lines]}
    found = scores(score("--reference r --hypothesis log h.jsonl --json", **files))
    assert [round(it["d_bleu"]) for it in found] == [100, 100]
    assert found[1]["comparison"]["s_bleu"] == {"difference": 0, "interval": [0, 0], "p": 1, "sacrebleu_p": 1}
    assert_refused(score("--reference r --hypothesis log", log=log[:-1]), "lacks sentence 1")
    assert_refused(score("--reference r --hypothesis h", h=lines[:2]), "r has 5 lines", "h has 2")
    assert_refused(score("--reference r --hypothesis r --metrics ltcr"), "--source")


def test_tables_escape_names(score):
    flags, files = "--reference r --hypothesis r a_&|b", {"r": ["a b c d"], "a_&|b": ["a b c e"]}
    assert r"a\_\&" in score(flags, "--latex", **files).stdout
    assert r"\&\|b" in score(flags, "--markdown").stdout


def test_comet_is_called_as_its_program_expects(score, tmp_path, monkeypatch):
    flags, files = "--source s --reference r --hypothesis h --metrics comet --json", {"s": "ab", "r": "xy", "h": "xz"}
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_refused(score(flags, **files), "comet-score is not on the PATH")
    (tmp_path / "comet-score").write_text(
        f"#!{sys.executable}\nimport sys\nflags = dict(zip(sys.argv[1::2], sys.argv[2::2]))\n"
        "for n, (s, t, r) in enumerate(zip(*(open(flags[it]) for it in ('-s', '-t', '-r')))):\n"
        "    print(f\"{flags['-t']}\\tSegment {n}\\tscore: {0.9 if t == r else 0.4:.4f}\")\n"
        "print(flags['-t'] + '\\tscore: 0.6500')\n"
    )
    (tmp_path / "comet-score").chmod(0o755)
    assert scores(score(flags))[0]["comet"] == pytest.approx(65)
    assert [it["comet"] for it in scores(score(flags.replace("h --", "r h --")))] == pytest.approx([90, 65])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    (tmp_path / "comet-score").write_text('#!/bin/sh\necho "$* sees $CUDA_VISIBLE_DEVICES." >&2\nexit 1\n')
    assert_refused(score(f"{flags} --device cuda:1"), "sees 1.")
    assert_refused(score(f"{flags} --device cpu"), "--gpus 0")


def test_scoring_imports_no_torch(tmp_path):
    (tmp_path / "r").write_text("a b c d\n")
    call = "main('score --reference r --hypothesis r r -s en -t de --report r.html'.split())"
    result = spawn("python", "-c", f"import sys; from dynfact.cli.main import main; {call}; sys.exit('torch' in sys.modules)", cwd=tmp_path)  # fmt: skip
    assert (result.returncode, "100.00" in result.stdout) == (0, True)
