"""Making a translation of a chat model's reply, or saying what is wrong with it."""

from collections.abc import Sequence

import regex

from dynfact.backends.chat.template import ANY_THOUGHT_MARKER
from dynfact.backends.protocol import Candidate, Query, Settled
from dynfact.documents.leftovers import is_untranslated
from dynfact.documents.words import is_in_source_language
from dynfact.languages import LANGUAGES, language_of
from dynfact.languages.codes import LanguagePair, language_name, primary_language

_ABOUT_TRANSLATING = [language.translation_stem for language in LANGUAGES.values() if language.translation_stem]
_CHATTER = r"(sure|certainly|of course|okay|here is|here's|i'm sorry|i am sorry|i cannot|i can't|as an ai)\b"
_LONG_ENOUGH_TO_RECOGNISE = 15  # characters


def read_reply(reply: str, query: Query, context: Sequence[Settled], pair: LanguagePair) -> Candidate:
    source, lines = query.source, [line.strip() for line in reply.splitlines() if line.strip()]
    text = " ".join(lines)
    repairs: tuple[str, ...] = ()
    if not query.prefix and (start := _end_of_preamble(text, source, pair[1])):
        text, repairs = text[start:], ("preamble",)
        lines = lines[1:] if lines[0].endswith((":", "：")) else lines
    if len(text) > 2 and text[0] in '"“„«' and text[-1] in '"”“»' and not regex.search('["“”„«»「」]', source):
        text = text[1:-1].strip()
    ratio = (len(text.encode()) + 15) / (len(source.encode()) + 15)
    repeats_context = any(
        len(translation) > _LONG_ENOUGH_TO_RECOGNISE and translation in text and earlier not in source
        for earlier, translation in context
        if translation is not None
    )
    is_answer = source.endswith(("?", "？")) and not regex.search("[?？؟;か]", text)
    faults = {
        "empty": not text,
        "malformed": len(lines) > 1 or ratio > 2 or repeats_context or is_answer or _is_comment(text, source, pair),
        "short": bool(text) and ratio < 0.45,
        "untranslated": is_in_source_language(text, pair) or is_untranslated(source, text, pair),
    }
    return Candidate(text, tuple(name for name, is_fault in faults.items() if is_fault), repairs)


def _is_comment(text: str, source: str, pair: LanguagePair) -> bool:
    """Reasoning has markers that the source lacks, and a refusal speaks of translating where the source does not."""
    if any(marker not in source for marker in ANY_THOUGHT_MARKER.findall(text)):
        return True
    theirs, ours = (language_of(tag).translation_stem for tag in pair)
    return bool(theirs and ours and regex.search(f"(?i){ours}", text) and not regex.search(f"(?i){theirs}", source))


def _end_of_preamble(text: str, source: str, target_lang: str) -> int:
    """A preamble ends in a colon that the source does not have."""
    names = (regex.escape(language_name(primary_language(target_lang), spoken)) for spoken in ("en", target_lang))
    label = "|".join([*_ABOUT_TRANSLATING, *names])
    preamble = regex.match(rf"(?i)(?:{_CHATTER}|[^:：]{{0,60}}?(?:{label}))[^:：]{{0,200}}[:：]\s*(?=\S)", text)
    has_extra_colon = len(regex.findall("[:：]", text)) > len(regex.findall("[:：]", source))
    return preamble.end() if preamble and has_extra_colon else 0
