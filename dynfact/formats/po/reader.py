"""gettext's PO and POT. An entry without a translation gets one, and is marked as fuzzy."""

import logging
import re
from functools import partial

from dynfact.formats.catalogues.access_keys import take_keys
from dynfact.formats.catalogues.catalogue import Catalogue
from dynfact.formats.catalogues.placeholders import BRACES, GUESSED, JAVA, PRINTF, PYTHON
from dynfact.formats.catalogues.plurals import Form, counted_forms
from dynfact.formats.document import Builder
from dynfact.formats.po.entries import PoEntry, read_entries, spell_field
from dynfact.formats.registry import register
from dynfact.languages.codes import is_same_language
from dynfact.languages.plurals import gettext_formula, gettext_rule, plural_rule
from dynfact.text.markup import Parts, spell
from dynfact.text.stand_ins import Spoken

logger = logging.getLogger(__name__)

# The header of a PO file: its language, its plural forms and its encoding.

_UTF8 = "text/plain; charset=UTF-8"


class _PoHeader:
    def __init__(self, builder: Builder, entries: list[PoEntry]) -> None:
        self._builder = builder
        self.entry = next((entry for entry in entries if not entry.key), None)
        self._text = self.entry.translations[0].text if self.entry else ""
        self._place = self.entry.translations[0].start if self.entry else 0
        options = builder.options
        declared = re.match(r"[A-Za-z]{2,3}(?![A-Za-z])[\w@.-]*", self._field("Language"))
        language = declared[0] if declared else ""
        is_translated = any(field.text for entry in entries if entry.key for field in entry.translations)

        self.is_in_target = is_same_language(language, options.target_lang) if language else is_translated
        """Whether the translations that the file has are in the target language."""
        self.is_in_source = not self.is_in_target and is_same_language(language, options.source_lang)
        if is_translated and not self.is_in_target:
            if options.side != "source":
                raise builder.error(self._place, f"its language is {language}, not {options.target_lang}")
            if not (self.is_in_source or options.confirmed):  # with confirmations, it is being read again
                logger.warning(
                    "%s is in %s: all is translated anew into %s", options.path, language, options.target_lang
                )
        self._is_new = not (language and self.is_in_target)
        self._formula = self._field("Plural-Forms")
        if not self.is_in_target or not self._formula or "INTEGER" in self._formula:
            self._formula = gettext_formula(options.target_lang)
        rule = gettext_rule(self._formula)
        if rule is None:
            raise builder.error(self._place, f"Plural-Forms is not a valid formula: {self._formula}")
        self.plural_rule = rule

    def write(self) -> None:
        """A template's header is filled in as `msginit` does it."""
        fields = {"Plural-Forms": self._formula}
        if not re.search(r"charset=utf-8\b", self._field("Content-Type"), re.IGNORECASE):
            fields["Content-Type"] = _UTF8
        if self._is_new:
            fields["Language"] = self._builder.options.target_lang.replace("-", "_")
            defaults = {"MIME-Version": "1.0", "Content-Transfer-Encoding": "8bit"}
            fields |= {name: self._field(name) or value for name, value in defaults.items()}
        if self._is_new and not self.is_in_target:
            fields |= {"Last-Translator": "Automatically generated", "Language-Team": "none"}
        if self._field("PO-Revision-Date").startswith("YEAR") and self._field("POT-Creation-Date"):
            fields["PO-Revision-Date"] = self._field("POT-Creation-Date")
        text = self._text
        for name, value in fields.items():
            text = _with_field(text, name, value) if value != self._field(name) else text
        spelt = spell_field("msgstr", text, wraps=False)
        if self.entry is None:
            self._builder.replace(0, 0, f'msgid ""\n{spelt}\n\n')
            return
        if self._is_new and self.entry.flags == ["fuzzy"]:  # some tools would pass over the whole file
            self._builder.replace(*self.entry.flags_span, "")
        if text != self._text:
            self._builder.replace(self._place, self.entry.translations[0].end, spelt)

    def _field(self, name: str) -> str:
        found = _line_of(name, self._text)
        return found[1].strip() if found else ""


def _line_of(name: str, text: str) -> re.Match[str] | None:
    return re.search(rf"^{name}:(.*)", text, re.MULTILINE | re.IGNORECASE)


def _with_field(text: str, name: str, value: str) -> str:
    if line := _line_of(name, text):
        return f"{text[: line.start()]}{name}: {value}{text[line.end() :]}"
    return (text.removesuffix("\n") + f"\n{name}: {value}\n").lstrip("\n")


# The entries.

_DIALECTS = {
    **{f"{name}-format": PRINTF for name in ("c", "objc", "php", "perl", "awk", "java-printf")},
    **{f"{name}-format": PYTHON for name in ("python", "javascript", "lua")},
    **{f"{name}-format": BRACES for name in ("python-brace", "csharp")},
    "java-format": JAVA,
}
_OLD_SOURCE = re.compile(r"^[ \t]*#\|.*\n", re.MULTILINE)
# Their translations are the translators' names.
_CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}


@register("po", ".po", ".pot", opening=r'(?:#.*\n|\s)*+(?:msgctxt|msgid) "', bilingual=True)
def read(builder: Builder) -> None:
    catalogue, entries = Catalogue(builder), read_entries(builder)
    header, builder.marks_drafts = _PoHeader(builder, entries), True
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
    is_usable = catalogue.builder.options.side == "hypothesis" or "fuzzy" not in entry.flags
    for index, field in enumerate(entry.translations):
        catalogue.keep(f"{entry.key}[{index}]", field.start, [field.text if is_usable else ""])


def _add_source(catalogue: Catalogue, header: _PoHeader, entry: PoEntry) -> None:
    builder, fields = catalogue.builder, entry.translations
    texts = {"one": entry.singular, "other": entry.plural or entry.singular}
    if header.is_in_source:  # as in the files whose msgid is only a key
        texts = {"one": fields[0].text or texts["one"], "other": fields[-1].text or texts["other"]}
    forms: list[tuple[Form, Spoken | None]] = [(Form("0", "one"), None)]
    if entry.plural is not None:
        forms = list(counted_forms(texts, plural_rule("en"), header.plural_rule).values())
    kept = {index: field.text for index, field in enumerate(fields) if field.text and header.is_in_target}
    drafts: dict[int, str] = {}
    if builder.options.opens_drafts and "fuzzy" in entry.flags and len(fields) <= len(forms):
        kept, drafts = {}, kept
    new_keys = {f"{entry.key}[{index}]" for index in range(len(forms)) if index not in kept}
    start, end = entry.flags_span
    if not new_keys <= builder.options.confirmed and "fuzzy" not in entry.flags:
        builder.replace(start, end, builder.text[start:end].replace("#,", "#, fuzzy,", 1) or "#, fuzzy\n")
    elif not kept and new_keys <= builder.options.confirmed and "fuzzy" in entry.flags:
        builder.replace(start, end, re.sub(r", *fuzzy\b", "", builder.text[start:end]).removeprefix("#\n"))
        for line in _OLD_SOURCE.finditer(builder.text, end, fields[0].start):  # it belongs to the fuzzy text
            builder.replace(*line.span(), "")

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
        catalogue.add(key, span, [source], write, dialect, count, in_place=False, draft=drafts.get(index))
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
