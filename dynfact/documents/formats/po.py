"""gettext's PO and POT. An entry without a translation gets one, and is marked as fuzzy."""

import re
from functools import partial

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import Parts, spell
from dynfact.documents.messages.access_keys import take_keys
from dynfact.documents.messages.catalogue import Catalogue
from dynfact.documents.messages.counts import counted_forms
from dynfact.documents.messages.placeholders import BRACES, GUESSED, JAVA, PRINTF, PYTHON
from dynfact.documents.messages.plural_forms import Form
from dynfact.documents.messages.po_entries import PoEntry, read_entries, spell_field
from dynfact.documents.messages.po_header import PoHeader
from dynfact.documents.stand_ins import Spoken
from dynfact.languages.plurals import plural_rule

_DIALECTS = {
    **{f"{name}-format": PRINTF for name in ("c", "objc", "php", "perl", "awk", "java-printf")},
    **{f"{name}-format": PYTHON for name in ("python", "javascript", "lua")},
    **{f"{name}-format": BRACES for name in ("python-brace", "csharp")},
    "java-format": JAVA,
}
# Their translations are the translators' names.
_CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}


@register("po", ".po", ".pot", opening=r'(?:#.*\n|\s)*+(?:msgctxt|msgid) "', bilingual=True)
def read(builder: Builder) -> None:
    catalogue, entries = Catalogue(builder), read_entries(builder)
    header, builder.marks_drafts = PoHeader(builder, entries), True
    if header.entry is None:
        header.write()
    for entry in entries:
        if entry is header.entry:
            header.write()
        elif entry.singular in _CREDITS:
            continue
        elif catalogue.is_source:
            _add_source(catalogue, header, entry)
        else:
            _add_translation(catalogue, entry)


def _add_translation(catalogue: Catalogue, entry: PoEntry) -> None:
    """A fuzzy translation can be scored, but is no reference."""
    is_usable = catalogue.builder.reading.side == "hypothesis" or "fuzzy" not in entry.flags
    for index, field in enumerate(entry.translations):
        catalogue.keep(f"{entry.key}[{index}]", field.start, [field.text if is_usable else ""])


def _add_source(catalogue: Catalogue, header: PoHeader, entry: PoEntry) -> None:
    builder, fields = catalogue.builder, entry.translations
    texts = {"one": entry.singular, "other": entry.plural or entry.singular}
    if header.is_in_source:  # as in the files whose msgid is only a key
        texts = {"one": fields[0].text or texts["one"], "other": fields[-1].text or texts["other"]}
    forms: list[tuple[Form, Spoken | None]] = [(Form("0", "one"), None)]
    if entry.plural is not None:
        forms = list(counted_forms(texts, plural_rule("en"), header.plural_rule).values())
    kept = {index: field.text for index, field in enumerate(fields) if field.text and header.is_in_target}
    new_keys = {f"{entry.key}[{index}]" for index in range(len(forms)) if index not in kept}
    start, end = entry.flags_span
    if not new_keys <= builder.reading.confirmed and "fuzzy" not in entry.flags:
        builder.replace(start, end, builder.text[start:end].replace("#,", "#, fuzzy,", 1) or "#, fuzzy\n")
    elif not kept and new_keys <= builder.reading.confirmed and "fuzzy" in entry.flags:
        builder.replace(start, end, re.sub(r", *fuzzy\b", "", builder.text[start:end]).removeprefix("#\n"))

    dialect = next((_DIALECTS[flag] for flag in entry.flags if flag in _DIALECTS), GUESSED)
    for index, (form, count) in enumerate(forms):
        key, source = f"{entry.key}[{index}]", texts[form.source]
        span = (fields[index].start, fields[index].end) if index < len(fields) else (fields[-1].end, fields[-1].end)
        if index in kept:
            catalogue.keep(key, span[0], [source])
            if "fuzzy" not in entry.flags and not form.needs_example:
                _remember(builder, source, kept[index])
            continue
        keyword = "msgstr" if entry.plural is None else f"msgstr[{index}]"
        write = partial(_write, "\n" * (index >= len(fields)) + keyword, source, "no-wrap" not in entry.flags)
        catalogue.add(key, span, [source], write, dialect, count, in_place=False)
    if len(fields) > len(forms) and not any(index >= len(forms) for index in kept):
        builder.replace(fields[len(forms) - 1].end, fields[-1].end, "")


def _remember(builder: Builder, source: str, translation: str) -> None:
    """A label serves without its access key too."""
    builder.translated.append((source, translation))
    label = spell(take_keys([source]))
    if label != source:
        sign = "&" if label.count("&") < source.count("&") else "_"
        plain = spell(take_keys([translation]))
        builder.translated.append((label, plain if plain != translation else translation.replace(sign, "", 1)))


def _line_ends(text: str) -> tuple[bool, bool]:
    return text.startswith("\n"), text.endswith("\n")


def _write(keyword: str, source: str, wraps: bool, parts: Parts) -> str:
    """gettext demands that a translation begins and ends with a line end just where its source does."""
    text = spell(parts)
    if text.strip("\n") and _line_ends(text) != _line_ends(source):
        before, after = len(source) - len(source.lstrip("\n")), len(source) - len(source.rstrip("\n"))
        text = "\n" * before + text.strip("\n") + "\n" * after
    return spell_field(keyword, text, wraps)
