"""Turns one of transformers' tokenizers into our vocabulary, with the markers that select a language pair."""

import re
from collections.abc import Iterable
from typing import Any

import langcodes

from dynfact.errors import DynfactError
from dynfact.languages.codes import language_name, primary_language
from dynfact.models.importers.bart import target_vocab
from dynfact.models.segmenters import SentencePiece
from dynfact.models.vocabulary import Tokenizer, Vocabulary

_T5_LANGUAGES = ("en", "de", "fr", "ro")
_LANGUAGE_TAGS = {
    "marian": r">>(\w+)<<",
    "m2m_100": r"__(\w+)__|([a-z]{3}_[A-Z][a-z]{3})",
    "mbart": r"(\w\w_[A-Z]{2})",
}


def import_vocabulary(name: str, config: Any, original: Any, pair: tuple[str, str], any_pair: bool) -> Vocabulary:
    family, eos = config.model_type, original.eos_token_id
    ids = original.get_vocab() | getattr(original, "lang_token_to_id", {})
    target_ids = original.target_encoder if getattr(original, "separate_vocabs", False) else ids
    matches = (re.fullmatch(_LANGUAGE_TAGS.get(family, "(?!)"), piece) for piece in ids)
    tags = {match[match.lastindex or 0]: ids[match[0]] for match in matches if match}
    markers = {
        *original.all_special_tokens,
        *(piece for piece, index in ids.items() if index in tags.values()),
    }
    source_segmenter, target_segmenter = _segmenters(original)
    source = _tokenizer(pair[0], ids, config.vocab_size, markers, original.unk_token, source_segmenter)
    target = _tokenizer(pair[1], target_ids, target_vocab(config), markers, original.unk_token, target_segmenter)

    prefix, suffix, start = [], [eos], [getattr(config, "decoder_start_token_id", None) or 0]
    if family == "t5":
        prefix = source.encode(_t5_instruction(name, config, pair, any_pair))
    elif family == "marian":
        if tags:
            prefix = [tags[_closest(name, pair[1], tags)]]
        if not any_pair:
            _check_marian_pair(name, original, pair)
    else:
        source_tag, target_tag = (tags[_closest(name, language, tags)] for language in pair)
        if type(original).__name__.startswith("MBartTokenizer"):  # mBART-25 puts the tags last
            suffix, start = [eos, source_tag], [target_tag]
        else:
            prefix, start = [source_tag], [eos, target_tag]
    return Vocabulary(source, target, original.pad_token_id, eos, prefix, suffix, start)


def _segmenters(original: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    if hasattr(original, "backend_tokenizer"):
        both = {"kind": "huggingface", "model": original.backend_tokenizer.to_str()}
        return both, both
    models = (original.spm_source, original.spm_target) if hasattr(original, "spm_source") else (original.sp_model,) * 2
    source, target = (SentencePiece.describe(model.serialized_model_proto()) for model in models)
    return source, target


def _tokenizer(
    language: str, ids: dict[str, int], size: int, markers: set[str], unk: str, segmenter: dict[str, Any]
) -> Tokenizer:
    known = {index: piece for piece, index in ids.items()}
    pieces = [known.get(index, f"<unused{index}>") for index in range(size)]
    special = [index for index, piece in enumerate(pieces) if index not in known or piece in markers]
    return Tokenizer(language, pieces, special, ids[unk], segmenter)


def _t5_instruction(name: str, config: Any, pair: tuple[str, str], any_pair: bool) -> str:
    source, target = map(primary_language, pair)
    tasks = {
        task.removeprefix("translation_").replace("_", " "): settings.get("prefix", "")
        for task, settings in (getattr(config, "task_specific_params", None) or {}).items()
        if task.startswith("translation_")
    }
    if f"{source} to {target}" in tasks:
        return tasks[f"{source} to {target}"]
    if tasks and not any_pair:
        raise DynfactError(f"{name} translates {', '.join(tasks)}, not {source} to {target}")
    source, target = (language_name(code) if code in _T5_LANGUAGES else code for code in (source, target))
    return f"translate {source} to {target}:"


def _check_marian_pair(name: str, original: Any, pair: tuple[str, str]) -> None:
    own = original.source_lang, original.target_lang
    # Longer codes name groups of languages, whose members are not listed.
    if any(code and len(code) == 2 and code != primary_language(asked) for code, asked in zip(own, pair, strict=True)):
        raise DynfactError(f"{name} translates {own[0]} to {own[1]}, not {pair[0]} to {pair[1]}")


def _closest(name: str, language: str, tags: Iterable[str]) -> str:
    """The model's own name for a language: `deu_Latn` or `de_DE` for `de`."""
    if language in tags:
        return language
    valid = [tag for tag in sorted(tags) if langcodes.tag_is_valid(tag)]
    found = langcodes.tag_is_valid(language) and langcodes.closest_supported_match(language, valid, max_distance=9)
    if not found:
        raise DynfactError(f"{name} has no language {language}")
    return found
