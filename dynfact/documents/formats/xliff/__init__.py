"""XLIFF 1.2 and 2.0. A unit gets a target unless it has a translation, or is marked as not to be translated."""

import logging
import re

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.formats.xliff.sizes import can_measure, size_check
from dynfact.documents.formats.xliff.targets import add_target, spell_content
from dynfact.documents.formats.xliff.units import Unit, units_in
from dynfact.documents.xml import Element, parse_xml
from dynfact.languages.codes import is_same_language

logger = logging.getLogger(__name__)

_CATALOGUE_TYPES = {"po", "resx", "resources", "winres", "javapropertyresourcebundle", "javalistresourcebundle"}
_CATALOGUE_NAME = re.compile(
    r"(\.(pot?|resx|rc|properties|json|arb|ya?ml|strings|stringsdict|xcstrings|storyboard|xib)|strings\.xml"
    r"|^ng2?\.template)$"
)


@register("xliff", ".xlf", ".xliff", ".sdlxliff", ".mxliff", opening=r"<(\w+:)?xliff\b", bilingual=True)
def read(builder: Builder) -> None:
    root = parse_xml(builder)
    if root.name != "xliff":
        raise builder.error(root.start, f"expected <xliff>, not <{root.tag}>")
    is_second = root.attributes.get("version", "1").startswith("2")
    if is_second:
        _declare_target_language(builder, root, "trgLang")
    builder.is_catalogue = all(map(_is_catalogue, root.elements("file")))
    unmeasured = 0
    for file in root.elements("file"):
        builder.begin_document(file.attributes.get("original", ""))
        if not is_second:
            _declare_target_language(builder, file, "target-language")
        for unit in units_in(builder.text, file, {}):
            _add(builder, unit)
            unmeasured += not can_measure(unit)
    if unmeasured and builder.reading.side == "source":
        logger.warning(
            "%s: maxwidth is checked only in characters or bytes, and %d units measure it otherwise",
            builder.reading.path,
            unmeasured,
        )


def _is_catalogue(file: Element) -> bool:
    """Whether it was made from a program's strings, and not from a running text."""
    given = file.attributes
    return given.get("datatype") in _CATALOGUE_TYPES or bool(_CATALOGUE_NAME.search(given.get("original", "")))


def _declare_target_language(builder: Builder, element: Element, attribute: str) -> None:
    reading, declared = builder.reading, element.attributes.get(attribute)
    if declared is None and not element.is_empty_tag:
        language = reading.target_lang.replace("_", "-")
        builder.replace(element.inner_start - 1, element.inner_start - 1, f' {attribute}="{language}"')
    elif declared and not is_same_language(declared, reading.target_lang):
        if reading.side == "reference":
            raise builder.error(element.start, f"its target language is {declared}, not {reading.target_lang}")
        if reading.side == "source":
            logger.warning("%s declares the target language %s, not %s", reading.path, declared, reading.target_lang)


def _add(builder: Builder, unit: Unit) -> None:
    place = unit.source.end
    if builder.reading.side != "source":
        is_filler = unit.is_marked_new and unit.has_copy_of_source
        builder.slot(place, place, [] if is_filler else unit.target_parts, spell_content, name=unit.name)
    elif unit.needs_translation:
        add_target(builder, unit, size_check(unit))
    else:
        builder.slot(place, place, unit.source_parts, lambda _: "", finished=True, name=unit.name)
