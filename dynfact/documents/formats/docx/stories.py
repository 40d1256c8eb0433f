"""A story is a run of paragraphs: the body, the footnotes, a header or a text box."""

import re
from dataclasses import replace

from dynfact.documents.document import Builder, Reading, Slot
from dynfact.documents.formats.docx.paragraphs import add_paragraph
from dynfact.documents.xml import Element, parse_xml

_END = "\0"  # of a story; XML cannot hold it
_BOX = re.compile(r"<dynfact-box-(\d+)/>")
_ROOTS = ("document", "footnotes", "endnotes", "hdr", "ftr", "txbxContent")


class Stories:
    """A text box stands inside a paragraph, and segments cannot nest. So it is cut out, and follows the parts."""

    def __init__(self, parts: list[tuple[Reading, str]]) -> None:
        self.chunks: list[str | Slot] = []
        self.slots: list[Slot] = []
        self._stories = list(parts)
        self._numbers: dict[str, int] = {}  # Word stores each box twice, and both copies must say the same
        for reading, xml in parts:
            if taken := _BOX.search(xml):
                raise Builder(xml, reading).error(taken.start(), f"{taken[0]} is not an element of DOCX")
        for reading, xml in self._stories:  # the list grows as boxes are found
            self._add(reading, xml)

    @staticmethod
    def parts_of(text: str) -> list[str]:
        """From the written chunks to the stories, with their boxes back in them."""
        stories = text.split(_END)

        def whole(story: str) -> str:
            return _BOX.sub(lambda box: whole(stories[int(box[1])]), story)

        return list(map(whole, stories))

    def _add(self, reading: Reading, xml: str) -> None:
        root = parse_xml(builder := Builder(xml, reading))
        if root.name not in _ROOTS:
            raise builder.error(root.start, f"<{root.tag}> is not part of a Word document")
        if boxes := list(root.find("txbxContent")):
            root = parse_xml(builder := Builder(self._without(boxes, builder), reading))
        for paragraph in root.find("p"):
            add_paragraph(builder, paragraph)
        for chunk in builder.finish().chunks:
            if isinstance(chunk, Slot):  # lines of XML mean nothing to a user, so paragraphs are counted
                self.slots.append(chunk := replace(chunk, line=len(self.slots) + 1))
            self.chunks.append(chunk)
        self.chunks.append(_END)

    def _without(self, boxes: list[Element], builder: Builder) -> str:
        for box in boxes:
            xml = builder.text[box.start : box.end]
            if xml not in self._numbers:
                self._numbers[xml] = len(self._stories)
                self._stories.append((builder.reading, xml))
            builder.replace(box.start, box.end, f"<dynfact-box-{self._numbers[xml]}/>")
        return builder.finish().render({})
