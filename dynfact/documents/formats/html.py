"""HTML. Its text and the attributes that people read are translated; all else stays as it is."""

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.web.html_reader import HtmlReader
from dynfact.documents.xml import declare_utf8


@register("html", ".html", ".htm", ".xhtml", opening=r"<!doctype\s+html|<html\b")
def read(builder: Builder) -> None:
    declare_utf8(builder)
    HtmlReader(builder).add_page()
