"""Turns one of transformers' tokenizers into our vocabulary, with the markers that select a language pair."""

import json
import re
from collections.abc import Mapping
from typing import Any

from dynfact.errors import DynfactError
from dynfact.languages.codes import (
    LanguagePair,
    check_tag,
    has_unusual_script,
    is_part_of,
    language_name,
    model_tag,
    primary_language,
    related_tags,
)
from dynfact.models.importers.bart import target_vocab
from dynfact.models.vocabulary import SentencePiece, Tokenizer, Vocabulary

_SENTINEL = re.compile(r"▁?<extra_id_\d+>")  # of T5's pre-training; mT5 keeps them among its ordinary pieces


def import_vocabulary(name: str, config: Any, original: Any, pair: LanguagePair, any_pair: bool) -> Vocabulary:
    family, eos = config.model_type, original.eos_token_id
    ids = original.get_vocab() | getattr(original, "lang_token_to_id", {})
    # A tokenizer's class adds all of its family's tags, even those that a pruned model has no embedding for.
    ids = {piece: index for piece, index in ids.items() if index < config.vocab_size}
    target_ids = original.target_encoder if getattr(original, "separate_vocabs", False) else ids
    tags = LanguageTags(name, family, ids)
    commands = {*tags.pieces.values(), *filter(_SENTINEL.fullmatch, ids)}
    markers = {*original.all_special_tokens, *commands}
    source_segmenter, target_segmenter = _segmenters(original, commands)
    source = _tokenizer(pair[0], ids, config.vocab_size, markers, original.unk_token, source_segmenter)
    target = _tokenizer(pair[1], target_ids, target_vocab(config), markers, original.unk_token, target_segmenter)

    suffix, start = [eos], [getattr(config, "decoder_start_token_id", None) or 0]
    if family == "t5" and tags.pieces:  # MADLAD-400 is told only the target language
        if not any_pair:
            tags.piece(pair[0], to_read=True)
        prefix = original.encode(tags.piece(pair[1]), add_special_tokens=False)
    elif family in ("t5", "mt5"):
        prefix = source.encode(_t5_instruction(name, config, pair, any_pair))
    elif family == "marian":
        prefix = [ids[tags.piece(pair[1])]] if tags.pieces else []
        if not any_pair:
            check_marian_pair(name, original, pair)
    else:
        source_tag, target_tag = ids[tags.piece(pair[0], to_read=True)], ids[tags.piece(pair[1])]
        if type(original).__name__.startswith("MBartTokenizer"):  # mBART-25 puts the tags last
            prefix, suffix, start = [], [eos, source_tag], [target_tag]
        else:
            prefix, start = [source_tag], [eos, target_tag]
    return Vocabulary(source, target, original.pad_token_id, eos, prefix, suffix, start)


def _segmenters(original: Any, commands: set[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    if hasattr(original, "backend_tokenizer"):
        both = {"kind": "huggingface", "model": _for_plain_text(original.backend_tokenizer.to_str(), commands)}
        return both, both
    models = (original.spm_source, original.spm_target) if hasattr(original, "spm_source") else (original.sp_model,) * 2
    source, target = (SentencePiece.describe(model.serialized_model_proto()) for model in models)
    return source, target


def _for_plain_text(tokenizer_json: str, commands: set[str]) -> str:
    """Spell `de_DE` or `<2de>` in a user's text like any other word, and join pieces such as `<0xC3>` into letters."""
    tokenizer = json.loads(tokenizer_json)
    model = tokenizer["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [(piece, score) for piece, score in model["vocab"] if piece not in commands]
        if any(piece == "<0x00>" for piece, _ in model["vocab"]):
            tokenizer["decoder"] = {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, tokenizer["decoder"]]}
    return json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":"))


def _tokenizer(
    language: str, ids: dict[str, int], size: int, markers: set[str], unk: str, segmenter: dict[str, Any]
) -> Tokenizer:
    known = {index: piece for piece, index in ids.items()}
    pieces = [known.get(index, f"<unused{index}>") for index in range(size)]
    special = [index for index, piece in enumerate(pieces) if index not in known or piece in markers]
    return Tokenizer(language, pieces, special, ids[unk], segmenter)


# How each family is told its languages: by tags in its vocabulary, or by an instruction.

_TAGS = {
    "t5": r"<2(\w*)>",  # MADLAD-400
    "marian": r">>(\w+)<<",
    "m2m_100": r"__(\w+)__|([a-z]{3}_[A-Z][a-z]{3})",  # the second form is NLLB's
    "mbart": r"(\w\w)_[A-Z]{2}",  # what follows is no region: `ar_AR` is not Argentina's Arabic
}


class LanguageTags:
    """The pieces of a vocabulary that name languages."""

    def __init__(self, model_name: str, family: str, ids: Mapping[str, int]) -> None:
        self._model_name = model_name
        matches = (re.fullmatch(_TAGS.get(family, "(?!)"), piece) for piece in ids)
        self.pieces = {match[match.lastindex or 0]: match[0] for match in matches if match}
        """By the tag, such as `por` for `>>por<<`."""

    def piece(self, language: str, to_read: bool = False) -> str:
        if tag := model_tag(language, self.pieces, to_read):
            return self.pieces[tag]
        check_tag(language)
        fault = f"{self._model_name} has no language {language} ({language_name(language)})"
        if related := related_tags(language, self.pieces):
            fault += " in that script, only " + ", ".join(self.pieces[tag] for tag in related.values())
        raise DynfactError(f"{fault}; dynfact models lists other models")


def _t5_instruction(name: str, config: Any, pair: LanguagePair, any_pair: bool) -> str:
    source, target = map(primary_language, pair)
    tasks = {
        task.removeprefix("translation_").replace("_", " "): settings.get("prefix", "")
        for task, settings in (getattr(config, "task_specific_params", None) or {}).items()
        if task.startswith("translation_")
    }
    if f"{source} to {target}" in tasks:
        return tasks[f"{source} to {target}"]
    if tasks and not any_pair:
        raise DynfactError(f"{name} translates {', '.join(tasks)}, not {pair[0]} to {pair[1]}")
    # Unlike a chat model, it knows only the wording that it was trained on, and a region would change that.
    source, target = (language_name(tag if has_unusual_script(tag) else primary_language(tag)) for tag in pair)
    return f"translate {source} to {target}:"


def check_marian_pair(name: str, original: Any, pair: LanguagePair) -> None:
    own = original.source_lang, original.target_lang
    for code, asked in zip(own, pair, strict=True):
        # Others, such as `zlw` or `en_el_es_fi`, name groups of languages.
        is_one_language = code and code.isalpha() and len(primary_language(code)) == 2
        if is_one_language and not is_part_of(asked, code):
            raise DynfactError(f"{name} translates {own[0]} to {own[1]}, not {pair[0]} to {pair[1]}")
