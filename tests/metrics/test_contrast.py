"""Contrastive sets."""

import json

import pytest
from programs import assert_refused, dynfact
from toy import NOUNS, VARIANTS, random_sentences, tiny_model, variant_id

from dynfact.decoding.forcing import score_alternatives, score_documents, with_end_markers
from dynfact.decoding.sources import Source
from dynfact.models.batch import Batch


@pytest.mark.parametrize("variant", VARIANTS, ids=variant_id)
def test_a_candidate_scores_as_the_last_sentence_of_its_document(variant):
    model, sources, targets = tiny_model(variant), random_sentences(3), random_sentences(4, seed=1)
    context = [Source(sources[index], is_context=True, translation=targets[index]) for index in (0, 1)]
    items = [[*context, Source(sources[2])], [Source(sources[0])]]
    found = score_alternatives(model, items, [targets[2:], targets[:1]], None)
    first = 0 if model.window is None else max(0, 2 - model.window)
    for candidate, score in zip(targets[2:], found[0], strict=True):
        given = [*targets[first:2], candidate]
        log_probs = model.logits(model(Batch([sources[first:]]), given)).log_softmax(-1)
        expected = log_probs.gather(1, with_end_markers(model, given)[:, None])[-len(candidate) - 1 :].sum()
        assert score == pytest.approx(expected.item(), abs=1e-4)
    assert found[1][0] == pytest.approx(sum(score_documents(model, [sources[:1]], targets[:1])[0]), abs=1e-4)


def test_both_formats_with_and_without_context(adapter_checkpoint, tmp_path):
    def contrast(name, *flags):
        return dynfact("contrast", tmp_path / name, "-s", "en", "-t", "de", "--model", adapter_checkpoint, *flags)

    lines, originals, sides = [], [], {"en": "", "de": ""}
    for noun, (german, pronoun) in NOUNS.items():
        right, *wrong = (f"{it} ist alt." for it in sorted(["er", "sie", "es"], key=lambda it: it != pronoun))
        context = {"source_context": [f"{noun} is red."], "target_context": [f"{german} ist rot."]}
        lines.append(json.dumps({"source": "it is old.", "reference": right, "contrastive": wrong, **context}))
        errors = [{"contrastive": it} for it in wrong]
        originals.append({"src segment": "it is old.", "ref segment": right, "errors": errors, "ante distance": 5})
        sides = {language: text + f"{it[0]}\n" * 3 for (language, text), it in zip(sides.items(), context.values(), strict=True)}  # fmt: skip
    for name, text in {"a.jsonl": "\n".join(lines), "a.json": json.dumps(originals), **sides}.items():
        (tmp_path / name).write_text(text)

    found = json.loads(contrast("a.jsonl", "--json").stdout)
    assert (found["accuracy"], found["by_pronoun"]["sie"]["items"]) == (100, 2)
    assert json.loads(contrast("a.jsonl", "--json", "--context=0").stdout)["accuracy"] == pytest.approx(100 / 3)
    files = ["--source-context", tmp_path / "en", "--target-context", tmp_path / "de"]
    assert json.loads(contrast("a.json", "--json", *files).stdout)["by_distance"][">3"]["accuracy"] == 100
    assert "holds no context" in contrast("a.json").stderr

    (tmp_path / "tie.jsonl").write_text(json.dumps({"source": "it is old.", "reference": "er", "contrastive": ["er"]}))
    assert json.loads(contrast("tie.jsonl", "--json").stdout)["accuracy"] == 0
    (tmp_path / "bad.jsonl").write_text(lines[0] + '\n{"source": "x", "contrastive": ["y"]}')
    assert_refused(contrast("bad.jsonl"), "line 2", "reference")
