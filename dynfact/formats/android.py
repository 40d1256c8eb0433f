"""Android's string resources: strings, arrays and plurals."""

import re
from collections.abc import Iterator
from functools import partial

from dynfact.formats.catalogues.catalogue import Catalogue, check_size, with_pairs_joined
from dynfact.formats.catalogues.placeholders import GUESSED, PRINTF, is_format
from dynfact.formats.catalogues.plurals import counted_forms
from dynfact.formats.document import Builder
from dynfact.formats.registry import register
from dynfact.formats.xml import Element, escape, parse_xml
from dynfact.languages.plurals import plural_rule
from dynfact.text.markup import Code, Parts, merged, spell
from dynfact.text.stand_ins import Spoken

_REFERENCE = re.compile(r"\s*[@?][\w.:+*/]+\s*")
_QUANTITY = re.compile(r"""\squantity\s*=\s*["']([^"']*)""")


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
    content, span = _read_content(catalogue.builder, source), (place.inner_start, place.inner_end)
    is_filled_in = source.attributes.get("formatted") != "false" and is_format(source.text)
    is_cdata = not source.elements() and text[source.inner_start : source.inner_end].lstrip().startswith("<![CDATA[")
    write = partial(_write_content, is_cdata=is_cdata)
    catalogue.add(key, span, content, write, PRINTF if is_filled_in else GUESSED, count, in_place=place is source)


def _add_plurals(catalogue: Catalogue, key: str, plurals: Element) -> None:
    """Items that the target language lacks are removed, and those that it adds stand before `other`."""
    builder = catalogue.builder
    items = {item.attributes.get("quantity", ""): item for item in plurals.elements("item")}
    is_all_text = not any(item.is_empty_tag or _REFERENCE.fullmatch(item.text) for item in items.values())
    if not (catalogue.is_source and is_all_text and "other" in items and len(items) == len(plurals.elements("item"))):
        for item in plurals.elements("item"):
            _add(catalogue, f"{key}[{item.attributes.get('quantity')}]", item, item)
        return
    texts = {name: spell(_read_content(builder, item)) for name, item in items.items()}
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


# The text of an Android string, whose escapes and quotes apply once the XML has been read.

# The quotes of an HTML tag are meant for the tag.
_TAG = r"""<\w+(?: [\w-]+="[^\\"<>\n]*")+ ?/?>"""
_PIECE = re.compile(rf'{_TAG}|\\u[\dA-Fa-f]{{4}}|\\.?|["<]|[ \t\n\r]+|[^\\"< \t\n\r]+', re.DOTALL)
_ESCAPES = {"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"}
_UNESCAPED = {escaped: sign for sign, escaped in _ESCAPES.items()}
_NEEDS_ESCAPE = re.compile("[\\\\'\"\0-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]|(?<= ) ")


def _read_content(builder: Builder, element: Element) -> Parts:
    """Outside double quotes, a run of spaces is one space, and those at the ends do not count."""
    parts: list[str | Code] = []
    is_quoted = is_space_due = False
    for piece in _pieces(builder.text, element):
        if piece == '"':
            is_quoted = not is_quoted
        elif isinstance(piece, str) and piece[0] in " \t\n\r" and not is_quoted:
            is_space_due = bool(parts)
        elif piece == "\\u":
            raise builder.error(element.start, "\\u must be followed by four hexadecimal digits")
        else:
            parts += [" " if is_space_due else "", _unescaped(piece) if isinstance(piece, str) else piece]
            is_space_due = False
    return [with_pairs_joined(part) if isinstance(part, str) else part for part in merged(parts)]


def _write_content(parts: Parts, is_cdata: bool) -> str:
    spelt = spell(parts, _escaped if is_cdata else lambda text: escape(_escaped(text)))
    spelt = re.sub(r"\A | \Z", r"\\u0020", spelt)
    spelt = re.sub(r"\A(?=[@?])", r"\\", spelt)
    return f"<![CDATA[{spelt.replace(']]>', ']]]]><![CDATA[>')}]]>" if is_cdata else spelt


def _pieces(text: str, element: Element) -> Iterator[str | Code]:
    for child in element.children:
        if isinstance(child, str):
            yield from _PIECE.findall(child)
        elif child.name == "g":  # xliff:g, around what must not be translated
            yield Code(text[child.start : child.end])
        elif child.name in ("style", "script"):
            yield Code(text[child.start : child.end], "break")
        elif child.is_empty_tag:
            yield Code(text[child.start : child.end], "break" if child.name == "br" else "mark")
        else:
            yield Code(text[child.start : child.inner_start], "open", child.name)
            yield from _pieces(text, child)
            yield Code(text[child.inner_end : child.end], "close", child.name)


def _unescaped(piece: str) -> str:
    if not piece.startswith("\\"):
        return piece
    return chr(int(piece[2:], 16)) if len(piece) > 2 else _UNESCAPED.get(piece, piece[1:])


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda sign: _ESCAPES.get(sign[0], f"\\u{ord(sign[0]):04x}"), text)
