"""Markdown. Headings, paragraphs and table cells are segments; code, link targets and keywords stay as they are."""

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register


@register("markdown", ".md", ".markdown")
def read(builder: Builder) -> None:
    from dynfact.documents.web.markdown_reader import MarkdownReader

    MarkdownReader(builder).add_all()
