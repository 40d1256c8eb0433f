"""A researcher's own set-up: a folder from fairseq-preprocess, and a stock checkpoint."""

import io
import re
import shutil
from argparse import Namespace

import pytest
from programs import TINY, assert_refused, dynfact, fairseq, field, generate, hypotheses, stock, train
from sacremoses import MosesTokenizer
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe

from dynfact.data.prepared import PreparedData
from dynfact.errors import DynfactError
from dynfact.models.importers.stock_vocabulary import for_raw_text, read_vocabulary
from dynfact.models.loading import load_model

pytestmark = pytest.mark.slow

RAW = {
    "en": ['The "well-known" dog isn\'t old.', "Cats & dogs <sleep>.", "It is a well-kept house.", "It's small."],
    "de": ['Der "bekannte" Hund ist nicht alt.', "Katzen & Hunde <ruhen>.", "Es ist ein U-Boot.", "Es ist klein."],
}
PAIR = ("-s", "en", "-t", "de")


def pipeline(folder, lowercase=False, **moses):
    """Moses and subword-nmt, as fairseq's examples use them. Returns the subwords of each language."""
    words = {it: [MosesTokenizer(it).tokenize(line, return_str=True, **moses) for line in RAW[it]] for it in RAW}
    words = {it: [line.lower() if lowercase else line for line in lines] for it, lines in words.items()}
    learn_bpe((words["en"] + words["de"]) * 2 + ["@-@ &quot;"] * 9, codes := io.StringIO(), 40)
    (folder / "merges").write_text(codes.getvalue())
    return {it: list(map(BPE(codes).segment, lines)) for it, lines in words.items()}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """The model is half trained, so that its search has choices to make."""
    folder = tmp_path_factory.mktemp("own")
    for language, lines in pipeline(folder, aggressive_dash_splits=True).items():
        (folder / f"bpe.{language}").write_text("\n".join(lines) + "\n")
        (folder / f"raw.{language}").write_text("\n".join(RAW[language]) + "\n")
    data, splits = folder / "bin", [f"--{split}pref={folder / 'bpe'}" for split in ("train", "valid", "test")]
    stock("preprocess", *PAIR, *splits, "--nwordstgt=28", f"--destdir={data}")
    sizes = [f"--{side}-{it}" for side in ("encoder", "decoder") for it in ("layers=1", "embed-dim=16")]
    steps = "--optimizer=adam --lr=0.01 --max-update=25 --batch-size=4 --num-workers=0 --save-interval=99".split()
    steps += ["--disable-validation", "--encoder-ffn-embed-dim=16", f"--save-dir={folder}"]
    stock("train", data, "--arch=transformer", *sizes, *steps)
    for split in ("train", "valid", "test"):
        (data / f"{split}.docids").write_text("a\na\nb\nb\n")
    return Namespace(folder=folder, data=data, checkpoint=folder / "checkpoint_last.pt", codes=folder / "merges")


@pytest.mark.parametrize("flags", [["--nbest=3", "--max-len-b=30"], ["--remove-bpe", "--tokenizer=moses", "--beam=2"]])
def test_a_stock_checkpoint_gives_what_stock_fairseq_gives(own, flags):
    ours = generate(own.data, own.checkpoint, *flags)
    theirs = stock("generate", own.data, f"--path={own.checkpoint}", "--num-workers=0", *PAIR, *flags)
    assert "<<unk>>" in theirs
    assert [field(ours, it) for it in "ST"] == [field(theirs, it) for it in "ST"]
    assert hypotheses(ours) == hypotheses(theirs)
    scores = [[float(score) for _, (score, _) in field(log, "H")] for log in (ours, theirs)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)
    assert ours.splitlines()[-1] == theirs.splitlines()[-1]


@pytest.mark.parametrize("habits", [{}, {"escape": False}, {"aggressive_dash_splits": True}, {"lowercase": True}])
@pytest.mark.parametrize("is_fast_bpe", [False, True])
def test_raw_text_gets_the_tokens_of_the_stock_pipeline(habits, is_fast_bpe, tmp_path):
    subwords, codes = pipeline(tmp_path, **habits), tmp_path / "merges"
    for language, lines in subwords.items():
        (tmp_path / f"dict.{language}.txt").write_text("".join(f"{it} 1\n" for it in {*" ".join(lines).split()}))
    if is_fast_bpe:
        codes.write_text("".join(f"{line} 7\n" for line in codes.read_text().splitlines()[1:]))
    side = for_raw_text(read_vocabulary([tmp_path], ("en", "de"), tmp_path), [codes], "it").source
    for raw, expected in zip(RAW["en"], subwords["en"], strict=True):
        assert [side.pieces[token] for token in side.encode(raw)] == expected.split()
    assert side.decode(side.encode(RAW["en"][0])).lower() == RAW["en"][0].lower()


def test_export_stores_the_codes_that_it_is_given(own, tmp_path):
    assert dynfact("export", own.checkpoint, tmp_path / "model", "--bpe-codes", own.codes).returncode == 0
    translate = ["translate", own.folder / "raw.en", *PAIR, "--beam=1", "--model"]
    expected = dynfact(*translate, own.checkpoint, "--bpe-codes", own.codes).stdout
    assert dynfact(*translate, tmp_path / "model").stdout == expected != ""


@pytest.mark.parametrize("storage", ["mmap", "lazy", "raw"])
def test_a_pipeline_with_sentencepiece_and_languages_that_are_only_names(storage, tmp_path):
    import sentencepiece

    lines, codes = {"src": RAW["en"], "tgt": RAW["de"]}, tmp_path / "pieces.model"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(RAW["en"] + RAW["de"]), model_prefix=codes.with_suffix(""), vocab_size=45, minloglevel=2
    )
    pieces = {it: sentencepiece.SentencePieceProcessor(str(codes)).encode(lines[it], out_type=str) for it in lines}
    for side in lines:
        (tmp_path / f"raw.{side}").write_text("\n".join(lines[side]) + "\n")
        (tmp_path / f"spm.{side}").write_text("".join(" ".join(line) + "\n" for line in pieces[side]))
    data, pair, stored = tmp_path / "bin", ("-s", "src", "-t", "tgt"), f"--dataset-impl={storage}"
    splits = [f"--{split}pref={tmp_path / 'spm'}" for split in ("train", "valid", "test")]
    stock("preprocess", *pair, *splits, "--joined-dictionary", stored, f"--destdir={data}")
    flags = ["--arch=dynfact_sentence", *TINY, "--share-all-embeddings", "--lr=0.01", "--dropout=0", stored]
    checkpoint = train(data, tmp_path / "run", 60, *flags, "--eval-bleu", "--eval-bleu-remove-bpe=sentencepiece")
    log = generate(data, checkpoint, "--remove-bpe=sentencepiece", "--sacrebleu", stored)
    assert hypotheses(log) == lines["tgt"]
    assert "BLEU = 100.00" in log

    assert_refused(dynfact("export", checkpoint, tmp_path / "m", "--bpe-codes", tmp_path / "raw.src"), "sentencepiece")
    assert dynfact("export", checkpoint, tmp_path / "m", "--bpe-codes", codes).returncode == 0
    source = load_model(tmp_path / "m").vocabulary.source
    assert [[source.pieces[token] for token in source.encode(line)] for line in lines["src"]] == pieces["src"]
    result = dynfact("translate", tmp_path / "raw.src", *pair, "--model", tmp_path / "m")
    assert result.stdout.splitlines()[-1:] == lines["tgt"][-1:], result.stderr


def test_raw_text_needs_the_codes(own, tmp_path):
    prepare = ["prepare", "--test", own.folder / "raw", *PAIR, "--pretrained", own.checkpoint, "--dest", tmp_path / "d"]
    translate = ["translate", own.folder / "raw.en", *PAIR, "--model", own.checkpoint, "--beam=1"]
    for command in (prepare, translate):
        assert_refused(dynfact(*command), "--bpe-codes")
        assert_refused(dynfact(*command, "--bpe-codes", own.folder / "raw.en"), "does not hold")
    assert re.search(r"0.00% unknown tokens in en and [1-9]", dynfact(*prepare, "--bpe-codes", own.codes).stderr)
    assert PreparedData(tmp_path / "d").vocabulary.source.segmenter["escape"]
    result = dynfact(*translate, "--bpe-codes", own.codes)
    assert len(result.stdout.splitlines()) == 4, result.stderr
    assert "@@" not in result.stdout


def test_an_adapter_on_a_stock_checkpoint_keeps_its_translations_and_the_codes(own, tmp_path):
    flags = [f"--pretrained={own.checkpoint}", "--arch=dynfact_han", "--freeze-translator", "--bpe=subword_nmt"]
    flags += [f"--bpe-codes={own.codes}", "--eval-bleu", "--eval-bleu-remove-bpe", "--eval-bleu-detok=moses"]
    adapter = train(own.data, tmp_path, 1, *flags, task="document_denoising")
    assert load_model(adapter).vocabulary.source.segmenter["codes"] == own.codes.read_text()
    (tmp_path / "input").write_text("\n".join(RAW["en"]) + "\n")
    steps = ["--tokenizer=moses", "--bpe=subword_nmt", f"--bpe-codes={own.codes}", "--beam=1", "--max-len-b=20"]
    both = [f"--path={own.checkpoint}:{adapter}", "--adapt-copies=0", f"--input={tmp_path / 'input'}"]
    expected = hypotheses(generate(own.data, own.checkpoint, *steps))
    assert hypotheses(fairseq("interactive", own.data, *both, "--buffer-size=4", *steps)) == expected


@pytest.mark.parametrize("flag", ["--restore-file", "--finetune-from-model"])
def test_fairseqs_flags_for_going_on_point_to_pretrained(own, flag, tmp_path):
    with pytest.raises(DynfactError, match="pass --pretrained"):
        train(own.data, tmp_path, 1, "--arch=dynfact_doct", f"{flag}={own.checkpoint}")


@pytest.mark.parametrize(("ids", "cause"), [(None, "is missing"), ("a\nb\n", "2 lines"), ("a\n\nb\nb\n", "line 2")])
def test_context_needs_an_id_for_each_sentence(own, ids, cause, tmp_path):
    data = shutil.copytree(own.data, tmp_path / "bin")
    (data / "test.docids").write_text(ids) if ids else (data / "test.docids").unlink()
    with pytest.raises(DynfactError, match=cause):
        generate(data, own.checkpoint, "--context=1")


def test_documents_come_from_the_ids_and_references_may_be_absent(own, tmp_path):
    data = shutil.copytree(own.data, tmp_path / "bin", ignore=shutil.ignore_patterns("test.en-de.de.*"))
    log = generate(data, own.checkpoint, "--beam=1", "--max-len-b=5", "--num-shards=2", "--shard-id=1")
    assert ([index for index, _ in field(log, "H")], field(log, "T")) == ([2, 3], [])


@pytest.mark.parametrize("flag", ["--dropout=0.3", "--arch=dynfact_han"])
def test_generation_refuses_the_flags_of_a_model(own, flag):
    with pytest.raises(DynfactError, match="--model-overrides"):
        generate(own.data, own.checkpoint, flag)


def test_remove_bpe_acts_on_the_references_of_prepared_data_too(own, tmp_path):
    flags = ["--test", own.folder / "bpe", "--pretrained", own.checkpoint, "--bpe-codes", own.codes]
    dynfact("prepare", *flags, *PAIR, "--dest", tmp_path / "data")
    log = generate(tmp_path / "data", own.checkpoint, "--remove-bpe", "--beam=1")
    assert field(log, "T")[3][1] == ["Es ist klein ."]


def test_from_pretrained_reads_a_document_and_takes_the_flags_of_generation(adapter_checkpoint):
    from fairseq.models import BaseFairseqModel

    model = BaseFairseqModel.from_pretrained(
        str(adapter_checkpoint.parent), "checkpoint_last.pt", user_dir="dynfact", beam=2
    )
    for noun, pronoun in [("cat", "sie"), ("dog", "er")]:
        assert model.translate([f"{noun} is old.", "it is red."], adapt_copies=0)[1] == f"{pronoun} ist rot."
    for keywords in ({"beem": 2}, {"unkpen": 1}, {"fp16": True}, {"prefix_allowed_tokens_fn": max}):
        with pytest.raises(DynfactError, match=next(iter(keywords))):
            model.translate("it is red.", **keywords)


def test_a_flag_given_to_from_pretrained_holds_unless_translate_is_given_it(adapter_checkpoint):
    from fairseq.models import BaseFairseqModel

    model = BaseFairseqModel.from_pretrained(
        str(adapter_checkpoint.parent), "checkpoint_last.pt", user_dir="dynfact", context=0, adapt_copies=0
    )

    def second_lines(**keywords):
        return {model.translate([f"{it} is old.", "it is red."], **keywords)[1] for it in ("cat", "dog")}

    assert len(second_lines()) == 1
    assert second_lines(context=1) == {"sie ist rot.", "er ist rot."}


def test_a_config_of_hydra_is_checked_as_flags_are():
    from fairseq.dataclass.utils import overwrite_args_by_name
    from omegaconf import OmegaConf

    from dynfact.plugin.configs import training_flags

    task = {"_name": "document_denoising", "data": "bin", "freeze_translator": True, "rehearse": False}
    groups = {"task": task, "checkpoint": {}, "dataset": {"required_batch_size_multiple": 4}}
    groups |= {"distributed_training": {"ddp_backend": "legacy_ddp"}, "common": {"suppress_crashes": True}}
    config = OmegaConf.create(groups | {"model": {"_name": "dynfact_han", "context_side": "joint"}})
    flags = training_flags(config.task)
    assert (flags.freeze_translator, flags.rehearse, flags.context_side) == (True, False, "joint")
    overwrite_args_by_name(config, {"eval_bleu": True})  # as fairseq-validate does to a checkpoint's config
    assert vars(training_flags(config.task)) == vars(flags) | {"eval_bleu": True}
    config.dataset.curriculum = 2
    with pytest.raises(DynfactError, match="curriculum"):
        training_flags(config.task)
    config.model.context_sides = "joint"
    with pytest.raises(DynfactError, match="context-sides"):
        training_flags(config.task)


def test_every_command_finds_the_ids_beside_a_file(own, sentence_checkpoint, tmp_path):
    for language in RAW:
        shutil.copy(own.folder / f"raw.{language}", tmp_path)
    ids, source, reference = (tmp_path / f"raw.{it}" for it in ("docids", "en", "de"))
    ids.write_text("a\na\nb\nb\n")
    score = ["score", *PAIR, "--reference", reference, "--hypothesis", source, reference, "--metrics", "bleu"]
    for flags in ([], ["--source", source]):
        assert "only 2 documents" in dynfact(*score, *flags).stdout
    assert "2 documents" in dynfact("translate", source, *PAIR, "--model", sentence_checkpoint, "--beam=1").stderr
