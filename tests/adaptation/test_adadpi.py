"""AdaDPI on our own Transformer: the monitor, the integrator and the loop over a document."""

import copy
import json
import math
from dataclasses import replace

import pytest
import torch
from programs import assert_refused, dynfact
from toy import VARIANTS, changed, snapshot, tiny_model, variant_id

from dynfact import DynfactError, TermLearning, Translator
from dynfact.adaptation.adadpi.integrator import Integrator, Threshold
from dynfact.adaptation.adadpi.meta import Episode, loss_after_update
from dynfact.adaptation.adadpi.starting_weights import starting_weights
from dynfact.backends.protocol import Lesson, Query, Settled
from dynfact.backends.transformer import TransformerBackend
from dynfact.decoding.monitor import Watch, uncertainty
from dynfact.decoding.settings import SearchSettings
from dynfact.jobs import translating
from dynfact.translation.document_state import DocumentState

LESSON = Lesson(Query("dog is big"), "buch ist hoch")
STRONG = TermLearning(steps=12, window=1, modules="all")


def student(variant=("sentence", {}), **search):
    model = tiny_model(variant).requires_grad_(False)
    return TransformerBackend(model, SearchSettings(max_length_a=1, max_length_b=2, **search))


def integrator_for(backend, **settings):
    settings = TermLearning(**settings)
    return Integrator(backend, settings, starting_weights(backend, settings))


@pytest.fixture
def translator(sentence_checkpoint, tmp_path):
    """The toy model says hund for dog, and the glossary wants baum."""
    (tmp_path / "g.tsv").write_text("dog\tbaum\n")

    def make(**options):
        return Translator("en", "de", model=sentence_checkpoint, **{"glossary": tmp_path / "g.tsv"} | options)

    return make


def test_uncertainty_is_the_product_of_two_entropies():
    log_probs = torch.tensor([[0.25] * 4, [0.5, 0.5, 0, 0], [0.25] * 4]).log()
    scores = torch.tensor([[[0.0, 0, 9]], [[0.0, 0, 9]], [[99.0, 0, 0]]])
    mask = torch.tensor([[True, True, False]] * 3)
    assert uncertainty(log_probs, scores, mask).tolist() == pytest.approx([1, 0.5, 0])
    assert uncertainty(log_probs, scores, mask, scaled=False).tolist() == pytest.approx([0.6931, 0.3466, 0], abs=1e-4)


def test_the_papers_preset_measures_attention_in_nats_and_so_passes_what_a_scaled_score_cannot(tiny_chat_model):
    def updates(**changes):
        adapt = TermLearning.paper(threshold=1, **changes)
        translator = Translator("en", "de", model=tiny_chat_model, adapt=adapt, glossary={"dog": "baum"})
        return len(translator.translate(["dog is old."]).learning.losses)

    assert (updates(), updates(entropy="scaled")) == (1, 0)


def test_the_threshold_is_calibrated_to_the_rate():
    torch.manual_seed(0)
    threshold, fired = Threshold(TermLearning()), 0
    for score in torch.rand(2000).square().tolist():
        fired += threshold.is_passed(score)
        threshold.add(score)
    assert fired / 2000 == pytest.approx(0.184, abs=0.02)
    assert Threshold(TermLearning(threshold=0.6)).value == 0.6


@pytest.mark.parametrize("variant", VARIANTS[:8] + VARIANTS[-6:], ids=variant_id)
def test_watching_and_redoing_steps_changes_nothing_and_every_architecture_learns(variant):
    backend, earlier = student(variant), Settled("cat is old", "katze ist alt")
    passages = [[earlier, Query("dog is big")], [Query("it is")]]
    texts = [found[0].text for found in backend.draft(passages)]
    watched = [found[0] for found in backend.draft(passages, Watch(pause=lambda score: True))]
    assert [candidate.text for candidate in watched] == texts
    assert watched[1].uncertainty == pytest.approx(backend.draft(passages[1:], Watch())[0][0].uncertainty, abs=1e-5)
    lesson = Lesson(Query("dog is big"), "baum ist hoch", (earlier,))
    first, last = integrator_for(backend, latents=2).learn([lesson], 3, 1e-3)
    assert last < first
    assert [found[0].text for found in backend.draft(passages)] == texts


def test_a_pause_decides_the_token_that_it_paused_at():
    backend, settings, scores = student(beam=1), TermLearning(modules="mlp"), []
    start = starting_weights(backend, settings)
    in_decoder = {name: weight for name, weight in start.weights.items() if name.startswith("decoder")}
    integrator = Integrator(backend, settings, start._replace(weights=in_decoder))

    def pause(score):
        scores.append(score)
        return len(scores) == 1 and bool(integrator.learn([LESSON], 30, 0.01))

    assert not integrator.backend.draft([[LESSON.query]])[0][0].text.startswith("buch")
    assert integrator.backend.draft([[LESSON.query]], Watch(pause=pause))[0][0].text.startswith("buch")


def test_our_lora_is_pefts():
    import peft

    backend = student()
    twin, integrator = copy.deepcopy(backend.model), integrator_for(backend, modules="qv")
    peft.inject_adapter_in_model(peft.LoraConfig(r=16, lora_alpha=32, target_modules=["q_proj", "v_proj"]), twin)
    integrator.learn([LESSON], 30, 0.01)
    for name, weight in integrator.lora.weights.items():
        twin.transformer.get_parameter(f"{name[:-2]}.lora_{name[-1]}.default.weight").data = weight
    theirs = TransformerBackend(twin.eval(), SearchSettings()).losses([LESSON])
    torch.testing.assert_close(integrator.backend.losses([LESSON]), theirs)


@pytest.mark.parametrize(
    ("modules", "optimizer", "lr"), [("qv", "sgd", 0.1), ("qv", "adam", 1e-3), ("focused", "adam", 1e-3)]
)
def test_the_second_order_meta_gradient_is_the_true_one(modules, optimizer, lr):
    integrator = integrator_for(student(), steps=2, lr=lr, optimizer=optimizer, modules=modules)
    episode = Episode([LESSON], [Lesson(Query("dog is old"), "buch ist alt")])

    def loss(weights, second_order=False):
        weights = {name: it.detach().requires_grad_() for name, it in weights.items()}
        value = loss_after_update(integrator, weights, episode, second_order)
        return value.item(), dict(zip(weights, torch.autograd.grad(value, list(weights.values())), strict=True))

    integrator.learn([LESSON], 2, lr, focused=True)  # away from B = 0, where Adam has a kink
    start = integrator.lora.weights
    exact, approximate = loss(start, True)[1], loss(start)[1]
    way = {name: exact[name] - approximate[name] for name in start}
    size = math.sqrt(sum(it.square().sum() for it in way.values()))
    ahead, behind = (loss({name: start[name] + by * way[name] / size for name in start})[0] for by in (1e-3, -1e-3))
    slopes = [sum((it[name] * way[name]).sum() for name in start).item() / size for it in (exact, approximate)]
    assert abs(slopes[0] - (ahead - behind) / 2e-3) < 0.1 * abs(slopes[0] - slopes[1])


def test_a_glossary_alone_repairs_or_reports(translator):
    (repaired,) = translator().translate(["dog is big."]).segments
    assert (repaired.text, repaired.flags) == ("baum ist hoch.", ())
    (left,) = translator(term_repairs=False).translate(["dog is big."]).segments
    assert (left.text, left.flags, left.missed_terms) == ("hund ist hoch.", ("term",), ("dog",))


@pytest.mark.parametrize(("keep", "triggers"), [("document", ["missed", None]), ("sentence", ["missed", "missed"])])
def test_the_weights_carry_a_term_to_a_later_sentence(translator, keep, triggers):
    learner = translator(adapt=replace(STRONG, keep=keep), term_repairs=False)
    translation = learner.translate(["dog is big.", "dog is old."])
    assert translation.lines == ["baum ist hoch.", "baum ist alt."]
    assert [moment.trigger for moment in translation.learning.sentences] == triggers


def test_learning_leaves_no_trace_even_after_an_exception(translator, monkeypatch):
    learner = translator(adapt=STRONG, term_repairs=False)
    backend, document = learner.resources.backend, ["cat is red.", "dog is new."]
    before, alone = snapshot(backend.network), learner.translate(document)
    after = learner.translate_documents([["dog is big."], document])[1]
    assert (after.segments, after.learning.sentences) == (alone.segments, alone.learning.sentences)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(torch.autograd, "grad", lambda *args, **options: 1 / 0)
        learner.translate(document)
    assert not changed(before, snapshot(backend.network))
    assert backend.draft([[Query("dog is big.")]])[0][0].text == "hund ist hoch."
    assert learner.translate(document).segments == alone.segments


@pytest.mark.parametrize(("trigger", "expected"), [("token", "uncertain"), ("sentence", "uncertain"), ("always", "always"), ("missed", None)])  # fmt: skip
def test_triggers(translator, trigger, expected):
    settings = TermLearning(trigger=trigger, threshold=1e-9, window=1)
    report = translator(adapt=settings, glossary=None).translate(["cat is red.", "cat is old."]).learning
    assert [moment.trigger for moment in report.sentences] == [None, expected]  # at first there is nothing to retrieve


def test_a_glossary_with_its_columns_swapped_gets_a_warning(sentence_checkpoint, tmp_path):
    (tmp_path / "in.txt").write_text("dog is big.\n")
    for row, warns in [("dog\tbaum", False), ("baum\tdog", True)]:
        (tmp_path / "g.tsv").write_text(row)
        flags = ["-s", "en", "-t", "de", "--model", sentence_checkpoint, "--glossary", tmp_path / "g.tsv"]
        assert ("no term of" in dynfact("translate", tmp_path / "in.txt", *flags).stderr) == warns


def test_noise_teaches_wrong_terms(translator, tmp_path):
    (tmp_path / "g.tsv").write_text("dog\tbaum\n" + "".join(f"word{n}\tbuch\n" for n in range(30)))
    learner = translator(adapt=replace(STRONG, noise=1), term_repairs=False)
    assert learner.translate(["dog is big."]).lines == ["buch ist hoch."]


def test_a_memory_is_reused_and_learnt_from(translator, tmp_path):
    (tmp_path / "m.tsv").write_text("cat is big.\tbuch ist hoch.\n")
    learner = translator(glossary=None, memory=tmp_path / "m.tsv", adapt=replace(STRONG, memory_lr=0.02))
    exact, close = learner.translate([" cat is big.", "cat is old."]).segments
    assert (exact.text, exact.repairs, close.text) == (" buch ist hoch.", ("memory",), "buch ist alt.")


def test_a_post_edit_holds_for_the_rest_of_the_document_only(translator):
    learner = translator(glossary=None, adapt=replace(STRONG, memory_lr=0.02), term_repairs=False)
    with learner.document() as document:
        assert document.translate("cat is big.").text == "katze ist hoch."
        document.learn("cat is big.", "buch ist hoch.")
        assert document.translate("cat is old.").text == "buch ist alt."
    assert learner.translate(["cat is old."]).lines == ["katze ist alt."]
    with pytest.raises(DynfactError, match="finished"):
        document.translate("cat is old.")


def test_the_cache_goes_from_chapter_to_chapter_and_through_a_resume(sentence_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text("<d>\ndog is big.\ndog is old.\n<d>\ncat is red.\ncat is old.\n")
    flags = [
        "translate",
        "in.txt",
        "-s",
        "en",
        "-t",
        "de",
        "--model",
        sentence_checkpoint,
        "--cache=c.json",
        "-o",
        "out",
    ]
    work = translating.translate_documents
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(translating, "translate_documents", lambda *given: 1 / 0 if given[2] == ["2"] else work(*given))  # fmt: skip
        dynfact(*flags)
    assert dynfact(*flags, "--resume").returncode == 0
    assert json.loads((tmp_path / "c.json").read_text())["terms"] == {"dog": "hund", "cat": "katze"}
    (tmp_path / "g.tsv").write_text("dog\tbaum\n")
    assert dynfact(*flags, "--glossary=g.tsv").returncode == 0
    assert "hund" not in (tmp_path / "out").read_text()
    assert_refused(dynfact(*flags, "--adapt=off"), "--cache needs")
    assert_refused(dynfact(*flags, "--terms-by=prompt"), "has no prompt")
    assert_refused(dynfact(*flags, "--terms-heads=7"), "heads 0 to 1")


def test_a_word_keeps_its_most_frequent_translation_unless_it_was_corrected(translator):
    knowledge, settled = DocumentState(translator(glossary=None, adapt="terms").resources).learner.knowledge, []
    knowledge.preview(["cat", "cat"])
    draft, correction = knowledge.note_draft, knowledge.note_correction
    for note, word in [(draft, "buch"), *[(draft, "katze")] * 2, (correction, "baum"), *[(draft, "katze")] * 2]:
        note("cat", word)
        settled += knowledge.find_terms("cat")[0].term.targets
    assert settled == ["buch", "buch", "katze", "baum", "baum", "baum"]


def test_plain_gradient_descent_is_equation_8():
    backend = student()
    integrator = integrator_for(backend, optimizer="gd", modules="qv")
    start = {name: weight.clone().requires_grad_() for name, weight in integrator.lora.weights.items()}
    integrator.lora.weights = start
    gradients = torch.autograd.grad(integrator.backend.losses([LESSON]).sum(), list(start.values()))
    assert torch.cat([it.flatten() for it in gradients]).norm() > 1  # so clipping would show
    integrator.learn([LESSON], 1, 0.01)
    for (name, weight), gradient in zip(start.items(), gradients, strict=True):
        torch.testing.assert_close(integrator.lora.weights[name], weight - 0.01 * gradient)


def test_the_papers_preset_repairs_nothing_and_a_run_counts_its_updates(sentence_checkpoint, tmp_path):
    (tmp_path / "g.tsv").write_text("dog\tbaum\n")
    (tmp_path / "in.txt").write_text("dog is old.\ndog is big.\n")
    flags = [
        tmp_path / "in.txt",
        "-s",
        "en",
        "-t",
        "de",
        "--model",
        sentence_checkpoint,
        "--glossary",
        tmp_path / "g.tsv",
    ]
    for threshold, updates in [([], "0 updates"), (["--terms-threshold=1e-9"], "2 updates")]:
        result = dynfact("translate", *flags, "--adapt=terms", "--terms-preset=paper", *threshold)
        assert result.stdout == "hund ist alt.\nhund ist hoch.\n"
        assert f"{updates}, 0 repaired, 2 flagged" in result.stderr
