"""Making a translation of a chat model's reply, or saying what is wrong with it."""

import regex

from dynfact.decoding.backend import Candidate, Query
from dynfact.documents.languages import language_name
from dynfact.documents.words import is_in_source_language

_ABOUT_TRANSLATING = r"translat|übersetz|traduc|tradu[zç]|翻译|翻訳"
_CHATTER = r"(sure|certainly|of course|okay|here is|here's|i'm sorry|i am sorry|i cannot|i can't|as an ai)\b"


def read_reply(reply: str, query: Query, pair: tuple[str, str]) -> Candidate:
    source, lines = query.source, [line.strip() for line in reply.splitlines() if line.strip()]
    label = "|".join([_ABOUT_TRANSLATING, *(regex.escape(language_name(pair[1], it)) for it in ("en", pair[1]))])
    text = " ".join(lines)
    repairs: tuple[str, ...] = ()
    preamble = regex.match(rf"(?i)(?:{_CHATTER}|[^:：]{{0,60}}?(?:{label}))[^:：]{{0,200}}[:：]\s*(?=\S)", text)
    if preamble and not query.prefix and len(regex.findall("[:：]", text)) > len(regex.findall("[:：]", source)):
        text, repairs = text[preamble.end() :], ("preamble",)
        lines = lines[1:] if lines[0].endswith((":", "：")) else lines
    if len(text) > 2 and text[0] in '"“„«' and text[-1] in '"”“»' and not regex.search('["“”„«»「」]', source):
        text = text[1:-1].strip()
    ratio = (len(text.encode()) + 15) / (len(source.encode()) + 15)
    repeats_context = any(len(it) > 15 and it in text and earlier not in source for earlier, it in query.context)
    is_answer = source.endswith(("?", "？")) and not regex.search("[?？؟;か]", text)
    faults = {
        "empty": not text,
        "malformed": len(lines) > 1 or ratio > 2 or repeats_context or is_answer,
        "short": bool(text) and ratio < 0.45,
        "untranslated": is_in_source_language(text, pair),
    }
    return Candidate(text, tuple(name for name, is_fault in faults.items() if is_fault), repairs)
