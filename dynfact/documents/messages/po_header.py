"""The header of a PO file: its language, its plural forms and its encoding."""

import logging
import re

from dynfact.documents.document import Builder
from dynfact.documents.messages.po_entries import PoEntry, spell_field
from dynfact.languages.codes import is_same_language
from dynfact.languages.plurals import gettext_formula, gettext_rule

logger = logging.getLogger(__name__)

_UTF8 = "text/plain; charset=UTF-8"


class PoHeader:
    def __init__(self, builder: Builder, entries: list[PoEntry]) -> None:
        self._builder = builder
        self.entry = next((entry for entry in entries if not entry.key), None)
        self._text = self.entry.translations[0].text if self.entry else ""
        self._place = self.entry.translations[0].start if self.entry else 0
        reading = builder.reading
        declared = re.match(r"[A-Za-z]{2,3}(?![A-Za-z])[\w@.-]*", self._field("Language"))
        language = declared[0] if declared else ""
        is_translated = any(field.text for entry in entries if entry.key for field in entry.translations)

        self.is_in_target = is_same_language(language, reading.target_lang) if language else is_translated
        """Whether the translations that the file has are in the target language."""
        self.is_in_source = not self.is_in_target and is_same_language(language, reading.source_lang)
        if is_translated and not self.is_in_target:
            if reading.side != "source":
                raise builder.error(self._place, f"its language is {language}, not {reading.target_lang}")
            if not (self.is_in_source or reading.confirmed):  # with confirmations, it is being read again
                logger.warning(
                    "%s is in %s: all is translated anew into %s", reading.path, language, reading.target_lang
                )
        self._is_new = not (language and self.is_in_target)
        self._formula = self._field("Plural-Forms")
        if not self.is_in_target or not self._formula or "INTEGER" in self._formula:
            self._formula = gettext_formula(reading.target_lang)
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
            fields["Language"] = self._builder.reading.target_lang.replace("-", "_")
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
