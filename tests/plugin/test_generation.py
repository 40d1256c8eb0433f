"""fairseq-generate and fairseq-interactive."""

import json
import re

import pytest
import sacrebleu
from programs import TINY, assert_refused, dynfact, fairseq, field, generate, hypotheses, spawn, train
from toy import write_corpus

from dynfact import DynfactError
from dynfact.data.prepared import PreparedData, write_prepared

pytestmark = pytest.mark.slow

STRONG = ["--adapt-share=0.5", "--adapt-lr=0.5"]  # so that any leak between documents shows in the scores


def scores(log):
    return [float(fields[0]) for _, fields in field(log, "H")]


@pytest.fixture(scope="module")
def adapted_log(data, adapter_checkpoint):
    return generate(data, adapter_checkpoint, *STRONG)


@pytest.mark.parametrize("limit", ["--max-tokens=1", "--max-tokens=20", "--batch-size=1", "--batch-size=5"])
def test_every_sentence_has_one_and_the_same_output_with_any_batch_limit(data, adapter_checkpoint, adapted_log, limit):
    log = generate(data, adapter_checkpoint, *STRONG, limit)
    assert [index for index, _ in field(log, "D")] == list(range(13))
    assert hypotheses(log) == hypotheses(adapted_log)
    assert scores(log) == pytest.approx(scores(adapted_log), abs=1e-4)


def test_no_copies_is_no_adaptation(data, adapter_checkpoint, adapted_log, tmp_path):
    flags = ["--arch=dynfact_doct", f"--pretrained={adapter_checkpoint}", "--lr=0"]
    without_adapter = generate(data, train(data, tmp_path, 1, *flags))
    assert field(generate(data, adapter_checkpoint, "--adapt-copies=0"), "P") == field(without_adapter, "P")
    assert field(adapted_log, "P") != field(without_adapter, "P")


@pytest.mark.parametrize("flags", [("--num-shards", "--shard-id"), ("--distributed-world-size", "--distributed-rank")])
def test_shards_are_whole_documents_and_merge_into_one_run(data, adapter_checkpoint, adapted_log, flags):
    logs = [generate(data, adapter_checkpoint, *STRONG, flags[0], 3, flags[1], shard) for shard in range(3)]
    assert [[index for index, _ in field(log, "D")] for log in logs] == [
        [0, 1, 2, 11, 12],
        [3],
        list(range(4, 11)),
    ]
    merged, whole = (field(log, "D") for log in ("".join(logs), adapted_log))
    assert [(index, text) for index, (_, text) in merged] == [(index, text) for index, (_, text) in whole]
    # The last digits depend on a batch's shape, on some processors.
    assert [float(it[0]) for _, it in merged] == pytest.approx([float(it[0]) for _, it in whole], abs=1e-5)


def test_nbest_lists_are_distinct_and_ordered(data, adapter_checkpoint):
    rows = field(generate(data, adapter_checkpoint, "--nbest=3"), "H")
    assert [index for index, _ in rows] == sorted(list(range(13)) * 3)
    for start in range(0, 39, 3):
        ranked = [float(fields[0]) for _, fields in rows[start : start + 3]]
        assert ranked[0] > ranked[1] > ranked[2]


def test_scoring_a_reference_agrees_with_finding_it(data, adapter_checkpoint):
    found, scored = (
        generate(data, adapter_checkpoint, "--gen-subset=valid", *it) for it in ([], ["--score-reference"])
    )
    assert hypotheses(scored) == [fields[0] for _, fields in field(scored, "T")] == hypotheses(found)
    assert scores(scored) == pytest.approx(scores(found), abs=1e-4)


def test_prefix_size_forces_the_references_first_tokens(data, sentence_checkpoint):
    free, forced = (generate(data, sentence_checkpoint, "--gen-subset=valid", f"--prefix-size={n}") for n in (0, 3))
    references = [fields[0].split()[0] for _, fields in field(free, "T")]
    assert (
        [line.split()[0] for line in hypotheses(forced)] == references != [line.split()[0] for line in hypotheses(free)]
    )


def test_empty_long_and_foreign_lines_are_kept_and_scored_as_written(corpus, sentence_checkpoint, tmp_path):
    pairs = [
        ("dog is big.", "hund ist hoch. Ł李"),
        ("", ""),
        ("cat is red " * 300, "katze"),
        ("it is old", "es ist alt ."),
    ]
    write_corpus(tmp_path / "odd", [pairs])
    dynfact(
        "prepare",
        "--test",
        tmp_path / "odd",
        "-s",
        "en",
        "-t",
        "de",
        "--pretrained",
        sentence_checkpoint,
        "--dest",
        tmp_path / "data",
    )
    log = generate(tmp_path / "data", sentence_checkpoint, "--beam=1", "--max-len-a=0", "--remove-bpe=sentencepiece")
    references = [target for _, target in pairs]
    assert [fields[0] for _, fields in field(log, "T")] == references
    assert [bool(line) for line in hypotheses(log)] == [True, False, True, True]
    assert str(sacrebleu.corpus_bleu(hypotheses(log), [references])) in log


def test_an_interactive_buffer_is_a_document(data, adapter_checkpoint, tmp_path):
    (tmp_path / "input").write_text("dog is big.\nit is old.\ncat is red.\nit is old.\n\n")
    log = fairseq(
        "interactive",
        data,
        f"--path={adapter_checkpoint}",
        f"--input={tmp_path / 'input'}",
        "--buffer-size=2",
    )
    assert hypotheses(log) == ["hund ist hoch.", "er ist alt.", "katze ist rot.", "sie ist alt.", ""]


def test_feedback_from_a_corrected_sheet(data, adapter_checkpoint, tmp_path):
    sheet = tmp_path / "sheet.jsonl"
    own = generate(data, adapter_checkpoint, *STRONG, "--adapt-feedback=own", f"--adapt-feedback-sheet={sheet}")
    entries = list(map(json.loads, sheet.read_text().splitlines()))
    assert len(entries) == 5 * 13
    sheet.write_text("".join(json.dumps(entry | {"answer": entry["original"]}) + "\n" for entry in entries))
    assert scores(generate(data, adapter_checkpoint, *STRONG, f"--adapt-feedback={sheet}")) != scores(own)
    with pytest.raises(DynfactError, match="no answer"):
        generate(data, adapter_checkpoint, f"--adapt-feedback={sheet}", "--adapt-seed=2")


@pytest.mark.parametrize(
    "flags",
    [
        *("--unkpen=1", "--constraints", "--amp", "--match-source-len", "--retain-dropout", "--lm-path=x"),
        *("--print-step", "--tokenizer=moses", "--scoring=bleu", "--nbest=9", "--adapt-copies=-1"),
        *("--diverse-beam-groups=2", "--diverse-beam-strength=1", "--sampling-topk=3"),
        "--diversity-rate=1 --diverse-beam-groups=5",
        "--temperature=2 --score-reference",
        "--beam-margin=3 --sampling --nbest=5",
        "--model-overrides=print(1)",
        "--model-overrides={'beam':1}",
        "--model-overrides={'encoder_layers':3}",
        "--model-overrides={'context_sentences':'1'}",
    ],
)
def test_flags_that_would_be_ignored_are_refused(data, adapter_checkpoint, flags):
    with pytest.raises(DynfactError, match=re.escape(flags.split("=")[0])):
        generate(data, adapter_checkpoint, *flags.split())


def test_wrong_checkpoints_are_refused(data, corpus, sentence_checkpoint, tmp_path):
    dynfact(
        "prepare",
        "--train",
        corpus / "test",
        "--valid",
        corpus / "test",
        "-s",
        "en",
        "-t",
        "de",
        "--dest",
        tmp_path / "other",
    )
    stranger = train(tmp_path / "other", tmp_path, 1, "--arch=dynfact_sentence", *TINY)
    for path, flags, cause in [
        (stranger, [], "another vocabulary"),
        (corpus / "test.en", [], "not a checkpoint"),
        (f"{sentence_checkpoint}:{stranger}", [], "another vocabulary"),
        (f"{sentence_checkpoint}:gone.pt", [], "gone.pt: no such file"),
        (sentence_checkpoint, ["--adapt-copies=5"], "--task document_denoising"),
    ]:
        with pytest.raises(DynfactError, match=cause):
            generate(data, path, *flags)


def test_the_real_program_runs_from_any_folder_and_refuses_in_one_line(data, adapter_checkpoint, tmp_path):
    def run(*flags):
        return spawn("fairseq-generate", data, "--user-dir=dynfact", *flags, cwd=tmp_path)

    result = run("--task=document_translation", f"--path={adapter_checkpoint}")
    assert len(hypotheses(result.stdout)) == 13
    assert len(re.findall(r"document \d: reconstruction loss .* weights changed .* s$", result.stderr, re.M)) == 4
    result = run(f"--path={adapter_checkpoint}")
    assert result.returncode == 2
    assert result.stderr.endswith("pass --task document_translation\n")
    assert_refused(run("--task=document_translation", "--path=gone.pt", "--results-path=out"), "gone.pt")
    assert not list(tmp_path.iterdir())


def test_a_split_serves_as_the_memory(data, sentence_checkpoint, tmp_path):
    pairs = [(f"dog is {english}.", f"baum ist {german}.") for english, german in [("big", "hoch"), ("red", "rot")]]
    splits = {"memory": [tuple(zip(*pairs, strict=True))], "test": [(["dog is old.", "cat is old."], ["a", "b"])]}
    (folder := tmp_path / "own").mkdir()
    write_prepared(folder, PreparedData(data).vocabulary, splits)
    assert hypotheses(generate(folder, sentence_checkpoint)) == ["hund ist alt.", "katze ist alt."]
    assert hypotheses(generate(folder, sentence_checkpoint, "--adapt-memory=memory")) == [
        "baum ist alt.",
        "katze ist alt.",
    ]
    ways = [], ["--memory-by=both"], ["--memory-by=neighbours"]
    default, both, votes = (scores(generate(folder, sentence_checkpoint, "--adapt-memory=memory", *it)) for it in ways)
    assert default == both != votes
    with pytest.raises(DynfactError, match="no split gone"):
        generate(folder, sentence_checkpoint, "--adapt-memory=gone")


def test_adapting_to_another_document_takes_the_one_half_the_split_away(data, adapter_checkpoint, caplog):
    def updates(*flags):
        caplog.clear()
        with caplog.at_level("INFO"):
            log = generate(data, adapter_checkpoint, *STRONG, *flags)
        return re.findall(r"reconstruction loss [\d.]+ -> [\d.]+", caplog.text), log

    (own, own_log), (other, other_log) = updates(), updates("--adapt-to-another")
    assert len(set(own)) == 4
    assert other == own[2:] + own[:2]
    assert field(other_log, "S") == field(own_log, "S")
    assert scores(other_log) != scores(own_log)
    assert updates("--adapt-to-another", "--num-shards=4", "--shard-id=1")[0] == [own[3]]
    with pytest.raises(DynfactError, match="--adapt-to-another needs a model that has an adapter"):
        updates("--adapt-to-another", "--adapt-copies=0")
