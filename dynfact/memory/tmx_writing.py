"""Writing a store as TMX. A unit that came from TMX goes out as it came in."""

import sqlite3
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, tostring

from dynfact import __version__
from dynfact.memory.entry import decode
from dynfact.memory.store_file import about
from dynfact.memory.tmx_units import parse_element, unit_xml


def write_tmx(connection: sqlite3.Connection, file: TextIO) -> int:
    """The oldest first, so that the later of two still wins. Returns how many units."""
    facts = about(connection)
    pair = facts["source_lang"], facts["target_lang"]
    headers = [parse_element(xml) for (xml,) in connection.execute("SELECT xml FROM headers ORDER BY rowid")]
    opening = tostring(_root(headers, pair[0]), "unicode").removesuffix("</tmx>")
    file.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{opening}\n<body>\n')
    for source, target, unit in connection.execute("SELECT source, target, unit FROM entries ORDER BY position"):
        file.write((unit or unit_xml(decode(source), decode(target), pair)) + "\n")
    file.write("</body>\n</tmx>\n")
    return facts["entries"]


def _root(roots: list[Element], source_lang: str) -> Element:
    """One header with the notes and properties of all. Where their attributes differ, the first file's hold."""
    root = Element("tmx")
    header = SubElement(root, "header", creationtool="dynfact", creationtoolversion=__version__, segtype="sentence")
    header.attrib.update({"o-tmf": "dynfact", "adminlang": "en", "srclang": source_lang, "datatype": "plaintext"})
    for earlier in reversed(roots):
        root.attrib.update(earlier.attrib)
        for own in earlier.findall("header"):
            header.attrib.update(own.attrib)
    root.set("version", "1.4")
    children = {tostring(child).strip(): child for earlier in roots for child in earlier.findall("header/*")}
    header.extend(children.values())
    return root
