"""Android's string resources: strings, arrays and plurals."""

import re
from collections.abc import Iterator
from functools import partial

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import spell
from dynfact.documents.messages.android_text import read_content, write_content
from dynfact.documents.messages.catalogue import Catalogue, check_size
from dynfact.documents.messages.counts import counted_forms
from dynfact.documents.messages.placeholders import GUESSED, PRINTF
from dynfact.documents.messages.printf import GUESSED_DIRECTIVE
from dynfact.documents.stand_ins import Spoken
from dynfact.documents.xml import Element, parse_xml
from dynfact.languages.plurals import plural_rule

_REFERENCE = re.compile(r"\s*[@?][\w.:+*/]+\s*")
_QUANTITY = re.compile(r"""\squantity\s*=\s*["']([^"']*)""")
_DIRECTIVE = re.compile(GUESSED_DIRECTIVE)


@register("android", opening=r"<resources[\s/>]")
def read(builder: Builder) -> None:
    catalogue, root = Catalogue(builder), parse_xml(builder)
    if root.name != "resources":
        raise builder.error(root.start, f"expected <resources>, not <{root.tag}>")
    check_size(builder, root.start, len(root.elements()))
    previous_end = root.inner_start
    for element in root.elements():
        before, previous_end = builder.text[previous_end : element.start], element.end
        if element.attributes.get("translatable") == "false":  # a copy in a language's folder would hide the original
            builder.replace(element.start - len(before) + len(before.rstrip()), element.end, "")
            continue
        key = f"{element.name} {element.attributes.get('name', '')} {element.attributes.get('product', '')}".strip()
        if element.name == "string" or (element.name == "item" and element.attributes.get("type") == "string"):
            _add(catalogue, key, element, element)
        elif element.name == "string-array":
            for index, item in enumerate(_translatable(element.elements("item"))):
                _add(catalogue, f"{key}[{index}]", item, item)
        elif element.name == "plurals":
            _add_plurals(catalogue, key, element)


def _translatable(elements: list[Element]) -> Iterator[Element]:
    return (element for element in elements if element.attributes.get("translatable") != "false")


def _add(catalogue: Catalogue, key: str, place: Element, source: Element, count: Spoken | None = None) -> None:
    text = catalogue.builder.text
    if place.is_empty_tag or (place is source and _REFERENCE.fullmatch(source.text)):
        return
    content, span = read_content(catalogue.builder, source), (place.inner_start, place.inner_end)
    is_format = source.attributes.get("formatted") != "false" and _is_format(source.text)
    is_cdata = not source.elements() and text[source.inner_start : source.inner_end].lstrip().startswith("<![CDATA[")
    write = partial(write_content, is_cdata=is_cdata)
    catalogue.add(key, span, content, write, PRINTF if is_format else GUESSED, count, in_place=place is source)


def _is_format(text: str) -> bool:
    """It has placeholders, and no percent sign besides."""
    rest, directives = _DIRECTIVE.subn("", text)
    return directives > 0 and "%" not in rest


def _add_plurals(catalogue: Catalogue, key: str, plurals: Element) -> None:
    """Items that the target language lacks are removed, and those that it adds stand before `other`."""
    builder = catalogue.builder
    items = {item.attributes.get("quantity", ""): item for item in plurals.elements("item")}
    is_all_text = not any(item.is_empty_tag or _REFERENCE.fullmatch(item.text) for item in items.values())
    if not (catalogue.is_source and is_all_text and "other" in items and len(items) == len(plurals.elements("item"))):
        for item in plurals.elements("item"):
            _add(catalogue, f"{key}[{item.attributes.get('quantity')}]", item, item)
        return
    texts = {name: spell(read_content(builder, item)) for name, item in items.items()}
    forms = counted_forms(texts, *map(plural_rule, catalogue.pair))
    for quantity, item in items.items():
        before = builder.text[plurals.inner_start : item.start]
        indent = before[len(before.rstrip()) :]
        if quantity not in forms:
            builder.replace(item.start - len(indent), item.end, "")
            continue
        for name in [name for name in forms if name not in items] if quantity == "other" else []:
            form, count = forms[name]
            written = _QUANTITY.search(builder.text, item.start, item.inner_start)
            assert written is not None
            builder.replace(*written.span(1), name)
            _add(catalogue, f"{key}[{name}]", item, items[form.source], count)
            builder.replace(item.end, item.end, indent)
            builder.rewind(item.start)
        form, count = forms[quantity]
        _add(catalogue, f"{key}[{quantity}]", item, items[form.source], count)
