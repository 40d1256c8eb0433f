"""Each importer against the original: real weights for T5, tiny random models for the rest."""

import copy
import io
import json
import pickle
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest
import sentencepiece
import torch
import transformers
from programs import assert_refused, dynfact, spawn, stock
from safetensors.torch import save_file

from dynfact import DynfactError, Retrieval, Translator
from dynfact.models.batch import Batch
from dynfact.models.importers.huggingface import keep_description, kept_description
from dynfact.models.importers.vocabulary import check_marian_pair, import_vocabulary
from dynfact.models.loading import load_model

SOURCES = ["dog is big and it is old", "cat is new"]
TARGETS = ["hund ist alt", "katze ist neu und sie ist rot"]
SIZES = {
    **{"d_model": 16, "encoder_layers": 2, "decoder_layers": 3, "encoder_ffn_dim": 24, "decoder_ffn_dim": 20},
    **{"encoder_attention_heads": 2, "decoder_attention_heads": 4, "max_position_embeddings": 64},
}


def assert_same_logits(model, original, sources, targets, atol=1e-4):
    """Ours in one padded batch, the original's a sentence at a time."""
    vocabulary = model.vocabulary
    with torch.no_grad():
        ours = model.logits(model(Batch([sources]), targets))
        theirs = [
            original(torch.tensor([vocabulary.frame(source)]), torch.tensor([vocabulary.target_start + target]))[0]
            for source, target in zip(sources, targets, strict=True)
        ]
    expected = torch.cat([logits[len(vocabulary.target_start) - 1 :] for logits in theirs])
    assert expected.std() > 0.1
    torch.testing.assert_close(ours, expected, atol=atol, rtol=0)


def logits_of(original):
    return lambda source, target: original(input_ids=source, decoder_input_ids=target, use_cache=False).logits


def test_t5_small_has_the_original_tokens_and_logits(t5):
    original = transformers.T5ForConditionalGeneration.from_pretrained("google-t5/t5-small").eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
    english = ["The house is wonderful.", "It was built in 1874, after three ships had sunk. " * 12]
    german = ["Das Haus ist wunderbar.", "Es wurde 1874 gebaut, nachdem drei Schiffe gesunken waren. " * 10]
    sources, targets = (
        list(map(t5.vocabulary.source.encode, english)),
        list(map(t5.vocabulary.target.encode, german)),
    )
    assert t5.vocabulary.frame(sources[1]) == tokenizer(f"translate English to German: {english[1]}").input_ids
    assert_same_logits(t5, logits_of(original), [sources[0], sources[1][:14]], [targets[0], targets[1][:12]])
    # Far positions too. Over millions of logits that reach 70, fp32's own rounding passes the tolerance.
    assert_same_logits(copy.deepcopy(t5).double(), logits_of(original.double()), sources, targets)


def test_a_downloaded_model_starts_without_the_network_or_transformers(t5):
    code = """
import socket, sys
def refuse(*_): raise SystemExit("it used the network")
socket.socket.connect = socket.getaddrinfo = refuse
from dynfact import Translator
print(Translator("en", "de", model="google-t5/t5-small").translate(["Thank you."]).lines)
print({"transformers", "torch._dynamo"} & sys.modules.keys())
"""
    result = spawn(sys.executable, "-c", code)
    assert result.stdout.splitlines() == ["['Vielen Dank.']", "set()"], result.stderr


def test_a_models_description_is_kept_until_its_files_change(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "assets")
    (tmp_path / "config.json").write_text("1")
    keep_description(tmp_path, "en-de", {"config": 1})
    (tmp_path / "generation_config.json").write_text("{}")  # as transformers adds it to the hub's cache
    assert (kept_description(tmp_path, "en-de")["config"], kept_description(tmp_path, "en-fr")) == (1, None)
    (tmp_path / "config.json").write_text("2")
    assert kept_description(tmp_path, "en-de") is None
    (tmp_path / "config.json").write_text("1")
    next((tmp_path / "assets/dynfact").iterdir()).write_text("{")
    assert kept_description(tmp_path, "en-de") is None
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path / "config.json")
    keep_description(tmp_path, "en-de", {"config": 1})  # it cannot be written, which is no error
    assert kept_description(tmp_path, "en-de") is None


@pytest.fixture(scope="module")
def spm(tmp_path_factory):
    model, path = io.BytesIO(), tmp_path_factory.mktemp("spm") / "toy.model"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SOURCES + TARGETS),
        model_writer=model,
        vocab_size=40,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return str(path), [(processor.id_to_piece(i), processor.get_score(i)) for i in range(3, len(processor))]


def vocabulary_file(path, pieces):
    path.write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    return str(path)


def make_multilingual_t5(family, scored):
    """With the special tokens and the configuration keys of google/mt5-small or google/madlad400-3b-mt."""
    keys = {"d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 2, "num_decoder_layers": 2, "num_heads": 2}
    keys |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "decoder_start_token_id": 0}
    letters = [(letter, -20.0) for letter in "▁<2>_DE" if letter not in dict(scored)]
    if family == "mt5":
        first = ["<pad>", "</s>", "<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
        pieces = [*((piece, 0.0) for piece in first), *scored, *letters, ("▁<extra_id_0>", 0.0)]
        tokenizer = transformers.T5Tokenizer(vocab=pieces, extra_ids=0)
        return tokenizer, transformers.MT5Config(vocab_size=len(pieces) + 12, tokenizer_class="T5Tokenizer", **keys)
    tags = "CA Hant de en en_xx_simple fr fr_CA pt sh sr translate zh zh_Hant zh_Latn".split()
    first = ["<unk>", "<s>", "</s>", "\n", "<2>", *(f"<2{tag}>" for tag in tags)]
    pieces = [*((piece, 0.0) for piece in first), *scored, *letters]
    tokenizer = transformers.T5Tokenizer(vocab=pieces, extra_ids=0, pad_token="<s>")
    return tokenizer, transformers.T5Config(vocab_size=len(pieces), pad_token_id=1, eos_token_id=2, **keys)


def save_with_own_output_table(original, folder, input_table):
    """As the published files are. transformers would tie the two tables in a model that it makes itself."""
    original.lm_head.weight = torch.nn.Parameter(0.3 * torch.randn_like(original.lm_head.weight))
    tables = {"shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"} - {input_table}
    weights = {name: weight for name, weight in original.state_dict().items() if name not in tables}
    save_file(weights, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text()) | {"tie_word_embeddings": False}
    config.pop("scale_decoder_outputs", None)
    (folder / "config.json").write_text(json.dumps(config))


def make_original(family, spm, folder):
    """A tokenizer set to English and German, and the config of a model for it."""
    (spm_file, scored), markers = spm, ["<s>", "<pad>", "</s>", "<unk>"]
    pieces = [piece for piece, _ in scored]
    if family.startswith("marian"):
        separate = family == "marian-separate"
        source = [
            "</s>",
            "<unk>",
            "<pad>",
            *([">>fra<<", ">>deu<<"] if family == "marian-multi" else []),
            *pieces,
        ]
        target = [*source[:3], *pieces[::-1], "more"] if separate else source
        files = (
            vocabulary_file(folder / "source.json", source),
            vocabulary_file(folder / "target.json", target),
        )
        tokenizer = transformers.MarianTokenizer(spm_file, spm_file, *files, separate_vocabs=separate)
        ids = {"pad_token_id": 2, "decoder_start_token_id": 2, "eos_token_id": 0, "forced_eos_token_id": 0}
        sizes = {"vocab_size": len(source), "decoder_vocab_size": len(target), **SIZES}
        quirks = {"share_encoder_decoder_embeddings": not separate, "activation_function": "swish"}
        return tokenizer, transformers.MarianConfig(**sizes, **ids, **quirks, scale_embedding=True)
    if family == "t5-gated":
        tokenizer = transformers.T5Tokenizer(
            vocab=[("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *scored], extra_ids=0
        )
        sizes = {
            "d_model": 16,
            "d_kv": 6,
            "d_ff": 24,
            "num_layers": 2,
            "num_decoder_layers": 3,
            "num_heads": 2,
        }
        quirks = {
            "feed_forward_proj": "gated-gelu",
            "tie_word_embeddings": False,
            "decoder_start_token_id": 0,
        }
        return tokenizer, transformers.T5Config(vocab_size=len(tokenizer) + 3, **sizes, **quirks)
    if family in ("mt5", "madlad"):
        return make_multilingual_t5(family, scored)
    if family == "m2m100":
        vocabulary = vocabulary_file(folder / "source.json", markers + pieces)
        tokenizer = transformers.M2M100Tokenizer(vocabulary, spm_file, src_lang="en", tgt_lang="de")
        return tokenizer, transformers.M2M100Config(vocab_size=len(pieces) + 120, **SIZES)
    if family == "nllb":
        letters = {piece: index for index, piece in enumerate(markers + sorted({*"".join(pieces)}))}
        languages = {"src_lang": "eng_Latn", "tgt_lang": "deu_Latn"}
        tokenizer = transformers.NllbTokenizer(vocab=letters, merges=[], **languages)
        return tokenizer, transformers.M2M100Config(vocab_size=len(tokenizer), **SIZES)
    kind = transformers.MBartTokenizer if family == "mbart" else transformers.MBart50Tokenizer
    tokenizer = kind(vocab=[*((marker, 0.0) for marker in markers), *scored], src_lang="en_XX", tgt_lang="de_DE")
    return tokenizer, transformers.MBartConfig(vocab_size=len(tokenizer), scale_embedding=True, **SIZES)


@pytest.mark.parametrize(
    "family", "t5-gated mt5 madlad marian marian-multi marian-separate m2m100 nllb mbart mbart50".split()
)
def test_tiny_models_have_the_original_tokens_and_logits(family, spm, tmp_path):
    tokenizer, config = make_original(family, spm, tmp_path)
    torch.manual_seed(0)
    original = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    for name, weight in original.state_dict().items():  # biases and norms too, which start as zeros and ones
        if "embed_positions" not in name or family.startswith("mbart"):
            weight.add_(0.2 * torch.randn_like(weight))
    original.save_pretrained(tmp_path / "model", max_shard_size="40KB" if family == "m2m100" else "1GB")
    tokenizer.save_pretrained(tmp_path / "model")
    if input_table := {"mt5": "shared.weight", "madlad": "decoder.embed_tokens.weight"}.get(family):
        save_with_own_output_table(original, tmp_path / "model", input_table)

    model = load_model(tmp_path / "model", ("en", "de"))
    vocabulary = model.vocabulary
    sources, targets = (
        list(map(vocabulary.source.encode, SOURCES)),
        list(map(vocabulary.target.encode, TARGETS)),
    )
    instruction = "translate English to German: "
    prompt = {"t5-gated": instruction, "mt5": instruction, "madlad": "<2de> ", "marian-multi": ">>deu<< "}.get(
        family, ""
    )
    expected = tokenizer(prompt + SOURCES[0], text_target=TARGETS[0], return_tensors="pt")
    assert vocabulary.frame(sources[0]) == expected.input_ids[0].tolist()
    labels = expected.labels[0].tolist()
    shifted = (
        [labels[-1], *labels[:-1]] if family.startswith("mbart") else [config.decoder_start_token_id, *labels[:-1]]
    )
    assert shifted == vocabulary.target_start + targets[0] + ([vocabulary.eos] if family == "mbart" else [])
    assert vocabulary.target.decode(targets[1]) == TARGETS[1]
    assert not model.cues or family == "t5-gated"
    # The logits of t5-gated reach 21, and fp32 rounds each side by up to 1e-4. Wholly in float64 they differ by 4e-14.
    assert_same_logits(model, logits_of(original), sources, targets, 4e-4 if family == "t5-gated" else 1e-4)
    assert_same_logits(copy.deepcopy(model).double(), logits_of(copy.deepcopy(original).double()), sources, targets)

    assert dynfact("export", tmp_path / "model", tmp_path / "exported", "-s", "en", "-t", "de").returncode == 0
    first, second = (Translator("en", "de", model=tmp_path / name).translate(SOURCES) for name in ("model", "exported"))
    assert first == second

    # With a memory, even a random model follows a pair whose source differs only in its last mark.
    memory = {SOURCES[1] + "!": "hund alt"}  # no letter twice, since its states for the two would be alike
    guided = Translator("en", "de", model=tmp_path / "model", memory=memory, adapt=Retrieval(trust=1000), split=False)
    assert guided.translate(SOURCES[1:2]).lines == ["hund alt"]


def imported(family, spm, folder, pair, rows=None):
    """Only the vocabulary, which needs no weights."""
    tokenizer, config = make_original(family, spm, folder)
    config.vocab_size = rows or config.vocab_size
    return import_vocabulary("it", config, tokenizer, pair, any_pair=False)


@pytest.mark.parametrize(
    ("family", "pair", "markers"),
    [
        ("nllb", "ko pt-BR", "kor_Hang </s> por_Latn"),
        ("nllb", "zh-Hans zh_TW", "zho_Hans </s> zho_Hant"),
        ("m2m100", "zh-Hant nb", "__zh__ </s> __no__"),
        ("mbart50", "ar-EG pt-BR", "ar_AR </s> pt_XX"),
        ("madlad", "en-GB zh-HK", "▁ <2zh_Hant> <unk>"),
        ("madlad", "sr-Latn fr-CA", "▁ <2fr_CA> <unk>"),
    ],
)
def test_a_models_own_tags_are_found_for_a_users(family, pair, markers, spm, tmp_path):
    vocabulary = imported(family, spm, tmp_path, tuple(pair.split()))
    found = [vocabulary.source.pieces[index] for index in vocabulary.source_prefix + vocabulary.target_start]
    assert found == markers.split()


@pytest.mark.parametrize(
    ("family", "pair", "cause"),
    [
        ("nllb", "en sr-Latn", "in that script, only srp_Cyrl"),
        ("nllb", "haw en", "no language haw .Hawaiian"),
        ("nllb", "en German", "did you mean de"),
        ("m2m100", "en zh-TW", "in that script, only __zh__"),
        ("madlad", "ja en", "no language ja"),
        ("marian-multi", "en it", "no language it"),
    ],
)
def test_a_language_that_a_model_lacks_is_refused(family, pair, cause, spm, tmp_path):
    with pytest.raises(DynfactError, match=cause):
        imported(family, spm, tmp_path, tuple(pair.split()))


def test_a_tag_without_an_embedding_is_no_language_of_the_model(spm, tmp_path):
    rows = imported("nllb", spm, tmp_path, ("en", "zu")).target_start[-1]
    assert imported("nllb", spm, tmp_path, ("en", "de"), rows)
    with pytest.raises(DynfactError, match="no language zu"):
        imported("nllb", spm, tmp_path, ("en", "zu"), rows)


def test_a_marian_model_takes_only_its_own_languages():
    def takes(own, asked):
        original = SimpleNamespace(source_lang=own, target_lang="eng")
        with suppress(DynfactError):
            return check_marian_pair("it", original, (asked, "en-GB")) is None

    assert all(takes(*it) for it in [("zho", "zh-TW"), ("zho", "yue"), ("sh", "hr"), ("no", "nb"), ("roa", "pt")])
    assert not any(takes(*it) for it in [("zho", "ja"), ("fr", "es"), ("deu", "nl")])


def test_a_tag_in_a_users_text_stays_text_and_bytes_become_letters(spm, tmp_path):
    madlad = imported("madlad", spm, tmp_path, ("en", "de")).source
    assert madlad.decode(madlad.encode("is <2de> new")) == "is <2de> new"
    mt5 = imported("mt5", spm, tmp_path, ("en", "de")).target
    sentinel, *letter = map(mt5.pieces.index, ["▁<extra_id_0>", "<0xC3>", "<0xA4>"])
    assert mt5.decode([*mt5.encode("alt k"), *letter, *mt5.encode("ist"), sentinel]) == "alt kä ist"


@pytest.fixture(scope="module")
def stock_data(corpus, tmp_path_factory):
    folder, prefix = tmp_path_factory.mktemp("stock"), corpus / "valid"
    splits = [f"--{split}pref={prefix}" for split in ("train", "valid", "test")]
    stock("preprocess", "-s", "en", "-t", "de", *splits, "--joined-dictionary", f"--destdir={folder}")
    return folder


def train_stock(data, folder, *flags):
    sizes = [f"--{side}-{size}" for side in ("encoder", "decoder") for size in ("layers=2", "embed-dim=16")]
    steps = ["--optimizer=adam", "--lr=0.05", "--max-update=3", "--batch-size=8", "--num-workers=0", "--cpu"]
    stock("train", data, *sizes, *steps, f"--save-dir={folder}", *flags)
    return folder / "checkpoint_last.pt"


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--share-decoder-input-output-embed --activation-fn=gelu --no-scale-embedding",
        "--share-all-embeddings --encoder-normalize-before --decoder-normalize-before --layernorm-embedding "
        "--encoder-learned-pos --decoder-learned-pos",
    ],
)
@pytest.mark.slow
def test_stock_fairseq_checkpoints_have_the_original_logits(stock_data, tmp_path, flags):
    from fairseq import checkpoint_utils

    checkpoint = train_stock(stock_data, tmp_path, "--arch=transformer", "--encoder-ffn-embed-dim=24", *flags.split())
    (original,), _, task = checkpoint_utils.load_model_ensemble_and_task([str(checkpoint)])
    model = load_model(checkpoint)
    sources, targets = (
        list(map(model.vocabulary.source.encode, SOURCES)),
        list(map(model.vocabulary.target.encode, TARGETS)),
    )
    assert model.vocabulary.frame(sources[0]) == task.src_dict.encode_line(SOURCES[0], add_if_not_exist=False).tolist()
    original.eval()
    assert_same_logits(
        model,
        lambda source, target: original(source, torch.tensor([source.shape[1]]), target)[0],
        sources,
        targets,
    )
    stock("generate", stock_data, f"--path={checkpoint}", "--max-len-b=4", "--cpu", f"--results-path={tmp_path}")
    assert "BLEU" in (tmp_path / "generate-test.txt").read_text()


def translate_with(model, corpus, pair=("en", "de")):
    return dynfact("translate", corpus / "test.en", "-s", pair[0], "-t", pair[1], "--model", model)


@pytest.mark.slow
def test_unsupported_models_are_refused_by_name(stock_data, corpus, tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path / "other")
    assert_refused(translate_with(tmp_path / "other", corpus), "bert", "not supported")
    assert_refused(translate_with(train_stock(stock_data, tmp_path, "--arch=lstm"), corpus), "lstm", "not supported")


@pytest.mark.slow
def test_t5_refuses_a_pair_that_it_was_not_trained_on(corpus):
    assert_refused(translate_with("google-t5/t5-small", corpus, ("de", "en")), "en to de", "not de to en")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("save", [torch.save, lambda content, path: path.write_bytes(pickle.dumps(content))])
def test_a_checkpoint_cannot_run_code(corpus, tmp_path, save):
    save({"model": Trap(tmp_path / "sprung")}, tmp_path / "model.pt")
    assert_refused(translate_with(tmp_path / "model.pt", corpus), "model.pt")
    assert not (tmp_path / "sprung").exists()
