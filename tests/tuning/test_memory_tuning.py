"""`dynfact tune sft` on a translation model. The client's word for a dog is that for a tree."""

import json
import random
import re
import shutil
from collections import Counter
from itertools import count, product
from types import SimpleNamespace

import pytest
import torch
from programs import assert_refused, dynfact
from toy import ADJECTIVES, NOUNS, changed, snapshot, tiny_model

from dynfact import DynfactError, Model, Translator
from dynfact.adaptation.fitting import Fitting, PairFitting, batches_of
from dynfact.data.prepared import PreparedData
from dynfact.decoding import neighbours
from dynfact.memory.corpora import in_runs, read_documents
from dynfact.memory.entry import MemoryEntry
from dynfact.memory.upkeep import add_to_store, as_tmx
from dynfact.models.loading import load_model
from dynfact.models.stored import export_model
from dynfact.models.subject import Subject
from dynfact.translation.document_state import DocumentState
from dynfact.tuning import training
from dynfact.tuning.pairs import as_given, hold_out, sound_pairs

PAIR = ("en", "de")
GERMAN = {noun: german for noun, (german, _) in NOUNS.items()} | ADJECTIVES
OURS, OTHERS = "big old dog is new", "cat is small"


def pairs_about(nouns, adjectives=ADJECTIVES, **words):
    german = GERMAN | words | {"is": "ist"}
    sources = (f"{a} {b} {noun} is {c}" for a, b, c in product(adjectives, repeat=3) for noun in nouns)
    return [(source, " ".join(german[word] for word in source.split())) for source in sources]


CLIENT = pairs_about(["dog", "house"], ["big", "old", "new", "red"], dog="baum")


def write_tmx(path, pairs):
    path.write_bytes(as_tmx([MemoryEntry([source], [target]) for source, target in pairs], PAIR))
    return path


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    model, folder = tiny_model(), tmp_path_factory.mktemp("base") / "model"
    sides = model.vocabulary.source, model.vocabulary.target
    pairs = [(sides[0].encode(source), sides[1].encode(target)) for source, target in pairs_about(NOUNS)]
    fitting = PairFitting(model, dict(model.named_parameters()))
    for number in range(8):
        for batch in batches_of(pairs, 32, random.Random(number)):
            fitting.step(batch, 0.05)
    model.load_state_dict(fitting.weights)
    model.cues = re.compile(r"\bit\b")
    export_model(model, folder)
    write_tmx(folder.parent / "client.tmx", CLIENT)
    return folder


def tune(model, train, dest, *flags):
    return dynfact("tune", "sft", "--model", model, "--train", train, "-s", "en", "-t", "de", "-o", dest, *flags)


@pytest.fixture(scope="module")
def tuned(base):
    result = tune(base, base.parent / "client.tmx", base.parent / "tuned", "--lr=0.05", "--dropout=0")
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(folder=base.parent / "tuned", said=result.stdout)


def translate(model, line):
    return Translator(*PAIR, model=model).translate([line]).lines[0]


def test_a_memory_is_learnt_until_the_dev_loss_stops_falling(base, tuned):
    assert (translate(base, OURS), translate(tuned.folder, OURS)) == ("hoch alt hund ist neu", "hoch alt baum ist neu")
    before, after = map(float, re.search(r"BLEU: (\S+) -> (\S+)", tuned.said).groups())
    assert before < 90 < after
    assert "gained nothing" not in tuned.said
    assert load_model(tuned.folder).cues.pattern == r"\bit\b"


def test_each_document_takes_its_own_share_whatever_is_beside_it(base, tuned):
    documents = [[OURS], [OTHERS, "small tree is small", "small cat door dog is small"], [OURS, OURS]]
    found = Translator(*PAIR, model=tuned.folder).translate_documents(documents)
    assert [it.lines for it in found[::2]] == [["hoch alt baum ist neu"], ["hoch alt baum ist neu"] * 2]
    assert found[1].segments == Translator(*PAIR, model=base).translate(documents[1]).segments


@pytest.mark.parametrize("options", [{"memory": {"red cat is old": "rot katze ist alt"}}, {"adapt": "terms"}])
def test_the_share_holds_under_other_adaptations(base, tuned, options):
    document = ["small cat dog is small", OTHERS]
    ours, plain = (Translator(*PAIR, model=it, **options).translate(document) for it in (tuned.folder, base))
    assert ours.segments == plain.segments


def test_half_of_the_change_lies_between_the_two_models(base, tuned):
    model = Model(*PAIR, tuned.folder)
    none, half, whole = (snapshot(model.with_share(share).network) for share in (0.0, 0.5, 1.0))
    assert not changed(none, snapshot(load_model(base)))
    assert changed(none, whole)
    for name in none:
        torch.testing.assert_close(half[name], (none[name] + whole[name]) / 2)


def subject_of(*documents, everyday=()):
    """`everyday` words are at the top of the vocabulary."""
    tokenizer = SimpleNamespace(language="en", encode=lambda word: [0 if word in everyday else 20_000])
    return Subject.of([[text] for text in documents], tokenizer)


def share_of(subject, text):
    return subject.share(subject.count([text], "en"))


def test_the_share_falls_with_what_is_known_of_a_text():
    subject = subject_of(*["Open the valve housing"] * 50, "Voters rejected reforms")
    texts = ["Valve housing", "Valve housing for pumps or motors", "Valve for pumps or motors", "123"]
    assert [share_of(subject, text) for text in texts] == [1.0, 0.5, 0.0, 0.0]


def test_words_that_any_text_has_do_not_make_a_text_familiar():
    documents = ["People watch orcs and elves"] * 50
    assert share_of(subject_of(*documents), "People watch") == 1.0
    subject = subject_of(*documents, everyday={"people", "watch"})
    assert [share_of(subject, text) for text in ("People watch", "Elves watch orcs")] == [0.0, 1.0]


def test_going_on_with_a_small_memory_keeps_both_subjects():
    both = subject_of(*["Open the valve housing"] * 500).joined(subject_of(*["Bake fresh bread"] * 5))
    assert [share_of(both, text) for text in ("Open the valve", "Bake bread", "Voters went home")] == [1.0, 1.0, 0.0]


def test_it_goes_on_from_a_tuned_folder_which_is_then_not_needed(base, tuned, tmp_path):
    first = shutil.copytree(tuned.folder, tmp_path / "first")
    grown = write_tmx(tmp_path / "grown.tmx", CLIENT + pairs_about(["cat"], cat="buch"))
    assert tune(first, grown, tmp_path / "second", "--lr=0.05", "--steps=80").returncode == 0
    shutil.rmtree(first)
    assert translate(tmp_path / "second", OURS) == "hoch alt baum ist neu"
    assert translate(tmp_path / "second", "big old cat is new") == "hoch alt buch ist neu"
    assert len(json.loads((tmp_path / "second/dynfact.json").read_text())["history"]) == 2


def test_the_clients_marks_go_to_the_documents_that_take_its_change(base, tmp_path):
    memory = write_tmx(tmp_path / "own.tmx", CLIENT + [(f"{it}...", f"{own}…") for it, own in CLIENT[:9]])
    assert tune(base, memory, tmp_path / "out", "--steps=1").returncode == 0
    resources = Translator(*PAIR, model=tmp_path / "out").resources
    for line, expected in [(OURS, "…"), (OTHERS, "")]:
        (document := DocumentState(resources)).take_share([[line]])
        assert document.house_style().ellipsis == expected


def test_a_killed_tuning_goes_on_to_the_same_result(base, tmp_path, monkeypatch):
    memory, flags, step, steps = base.parent / "client.tmx", ["--steps=8", "--lr=0.05"], Fitting.step, count()
    assert tune(base, memory, tmp_path / "whole", *flags).returncode == 0
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(Fitting, "step", lambda *args: exit() if next(steps) == 5 else step(*args))
    with pytest.raises(SystemExit):
        tune(base, memory, tmp_path / "broken", *flags)
    saved = tmp_path / "broken.unfinished.safetensors"
    assert saved.stat().st_mode & 0o077 == 0
    assert_refused(tune(base, memory, tmp_path / "broken", "--steps=9"), "other data or settings")
    assert tune(base, memory, tmp_path / "broken", *flags).returncode == 0
    assert next(steps) == 9
    assert not changed(*(snapshot(load_model(tmp_path / name)) for name in ("whole", "broken")))
    assert not saved.exists()


def test_the_schedule_fits_the_minutes(base, tmp_path, monkeypatch):
    rates = []
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: 600 * len(rates)))
    monkeypatch.setattr(Fitting, "step", lambda _, batch, rate: rates.append(rate))
    result = tune(base, base.parent / "client.tmx", tmp_path / "out", "--minutes=150")
    assert len(rates) == 15
    assert rates[-1] < max(rates) / 4
    assert "gained nothing" in result.stdout


def test_another_base_or_language_is_refused(base, tuned, tmp_path):
    with pytest.raises(DynfactError, match="translates en to de, not en to fr"):
        Model("en", "fr", tuned.folder)
    export_model(tiny_model(), tmp_path / "other")
    manifest = shutil.copytree(tuned.folder, tmp_path / "tuned") / "dynfact.json"
    manifest.write_text(manifest.read_text().replace(str(base), str(tmp_path / "other")))
    with pytest.raises(DynfactError, match="have changed since it was tuned"):
        Model(*PAIR, manifest.parent)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--minutes=0", "above 0"), ("--minutes=nan", "above 0"), ("--dropout=1", "below 1"), ("--context=1", "not for")],
)
def test_bad_flags_are_refused(base, tmp_path, flag, cause):
    assert_refused(tune(base, base.parent / "client.tmx", tmp_path / "out", flag), cause)


def test_a_single_pair_is_refused(base, tmp_path):
    assert_refused(tune(base, write_tmx(tmp_path / "one.tmx", CLIENT[:1]), tmp_path / "out"), "too few")
    assert not (tmp_path / "out").exists()


def test_every_kind_of_memory_gives_the_same_pairs(tmp_path):
    write_tmx(tmp_path / "m.tmx", CLIENT)
    (tmp_path / "m.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in CLIENT))
    for side, language in enumerate(PAIR):
        (tmp_path / f"m.{language}").write_text("".join(pair[side] + "\n" for pair in CLIENT))
    add_to_store(tmp_path / "m.db", PAIR, [MemoryEntry([CLIENT[0][0]], ["replaced"], "20200101T000000Z")])
    add_to_store(tmp_path / "m.db", PAIR, [MemoryEntry([source], [target]) for source, target in CLIENT])
    for name in ("m.tmx", "m.tsv", "m", "m.de", "m.db"):
        documents = read_documents(str(tmp_path / name), PAIR)
        assert [pair for own in documents for pair in zip(*own, strict=True)] == CLIENT, name


def test_faulty_pairs_are_dropped_and_counted():
    good = [("Open the door.", "Öffnen Sie die Tür."), ("It costs 1,000 euros.", "Es kostet 1.000 Euro.")]
    bad = [("Close it.", " "), ("Press Enter.", "Press Enter."), ("Wait 5 days.", "Warte 7 Tage."), good[0]]
    bad.append(("Yes.", "Die Pumpe darf nur von Fachleuten geöffnet werden, die dafür ausgebildet worden sind."))
    dropped = Counter()
    assert sound_pairs([tuple(zip(*good, *bad, strict=True))], dropped) == [good]
    assert dropped == {"empty": 1, "untranslated": 1, "misaligned": 2, "repeated": 1}


def test_what_was_trained_on_is_not_held_out_when_the_memory_has_grown():
    pairs = pairs_about(NOUNS)
    trained, held = hold_out(in_runs(pairs[:500]), 30)
    _, held_later = hold_out(in_runs(pairs), 30)
    assert 30 <= sum(map(len, held)) < 80
    assert not {pair for own in trained for pair in own} & {pair for own in held + held_later for pair in own}


def test_a_sentence_with_a_cue_is_trained_on_after_the_one_before(base):
    model = load_model(base)
    document = [("dog is old", "hund ist alt"), ("it is big", "er ist hoch"), ("cat is red", "unwritable")]
    given = as_given([document], model, lambda pair: pair, dropped := Counter())
    assert [model.vocabulary.target.decode(target) for _, target in given] == [
        "hund ist alt",
        "hund ist alt er ist hoch",
    ]
    assert dropped.total() == 1


def test_prepare_takes_a_memory(base, tmp_path):
    flags = ["-s", "en", "-t", "de", "--pretrained", base, "--dest", tmp_path / "data"]
    assert dynfact("prepare", "--train", base.parent / "client.tmx", *flags).returncode == 0
    split = PreparedData(tmp_path / "data").split("train")
    assert [(split.source.text(index), split.target.text(index)) for index in range(len(CLIENT))] == CLIENT


def token_pairs(model):
    return [(model.vocabulary.source.encode(it), model.vocabulary.target.encode(its)) for it, its in CLIENT[:32]]


def test_a_step_changes_each_weight_by_a_share_of_its_own_size(base):
    model = load_model(base)
    start = {name: it.detach() for name, it in model.encoder_parameters().items() if "ffn.expand.weight" in name}
    start = {name: weight * 4**number for number, (name, weight) in enumerate(start.items())}
    (fitting := PairFitting(model, start)).step(token_pairs(model), 0.01)
    for name, weight in start.items():
        moved = (fitting.weights[name].detach() - weight).abs().max()
        assert moved / weight.square().mean().sqrt() == pytest.approx(0.01, rel=0.01)


def test_the_gradient_in_bf16_is_that_in_fp32(base):
    model, gradients = load_model(base), []
    for in_bf16 in (False, True):
        (fitting := PairFitting(model, model.encoder_parameters(), in_bf16)).add_gradients(token_pairs(model))
        gradients.append(torch.cat([weight.grad.flatten() for weight in fitting.weights.values()]))
    assert not torch.equal(*gradients)
    assert torch.cosine_similarity(*gradients, 0) > 0.98


class NoisyMean(Fitting):
    """The best weight is 0, and each batch pulls it towards a random number."""

    def add_gradients(self, batch):
        (self.weights["x"] - torch.tensor(batch)).square().mean().backward()

    def mean_loss(self, weights, examples):
        return 1 + float(weights["x"].square().mean())


def test_without_a_budget_it_stops_by_itself_and_keeps_an_average_with_less_noise(tmp_path):
    draw, fitting = random.Random(0), NoisyMean({"x": torch.ones(50)})
    run = training.Training(fitting, training.Plan(0.3, 1, between_checks=100), [], tmp_path / "saved", "")
    run.run([draw.gauss(0, 1) for _ in range(50)] for _ in range(5000))
    assert 200 <= run.course.step < 2000
    assert run.best["x"].square().mean() < fitting.weights["x"].square().mean() / 3


def test_dropout_begins_with_the_second_pass(base, tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(Fitting, "step", lambda fitting, batch, _: seen.append((fitting.dropout, len(batch))))
    result = tune(base, base.parent / "client.tmx", tmp_path / "out", "--steps=12", "--dropout=0.2")
    assert sum(size for rate, size in seen if not rate) == int(re.search(r"on (\d+) pairs", result.stdout)[1])
    assert seen[-1][0] == 0.2


def test_the_votes_are_weighed_for_the_share_that_a_document_takes(tuned, monkeypatch):
    asked, coefficients_for = set(), neighbours.coefficients_for
    monkeypatch.setattr(neighbours, "coefficients_for", lambda share: asked.add(share) or coefficients_for(share))
    translator = Translator(*PAIR, model=tuned.folder, memory=dict(CLIENT[:1]) | {"cat is old": "katze ist alt"})
    for line, share in [("big big dog is new", 1.0), (OTHERS, 0.0)]:
        asked.clear()
        translator.translate([line])
        assert asked == {share}
