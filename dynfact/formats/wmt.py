"""The test sets of WMT and IWSLT."""

import logging
import re
from functools import partial
from html import unescape

from dynfact.formats.document import Builder
from dynfact.formats.registry import register
from dynfact.formats.xml import Element, declare_utf8, escape, parse_xml
from dynfact.languages.codes import primary_language
from dynfact.text.markup import spell

logger = logging.getLogger(__name__)

# WMT's XML, used since 2021. Each document comes back with a `hyp` beside what it had.


def _is_in(element: Element, language: str) -> bool:
    own = element.attributes.get("lang") or element.attributes.get("language") or language
    return primary_language(own) == primary_language(language)


@register("wmt", opening=r"<dataset\b", bilingual=True)
def read_wmt(builder: Builder) -> None:
    options, root = builder.options, parse_xml(builder)
    everything = [(document, source) for document in root.find("doc") for source in document.elements("src")[:1]]
    documents = [it for it in everything if _is_in(it[1], options.source_lang)]
    if len(documents) < len(everything) and options.side == "source":
        action = "leaving those out" if documents else "taking them all the same"
        count = len(everything) - len(documents)
        logger.warning("%s: %d documents are not marked as %s; %s", options.path, count, options.source_lang, action)
    systems = {hypothesis.attributes.get("system") for hypothesis in root.find("hyp")}
    system = next(name for number in range(len(systems) + 1) if (name := f"dynfact{number or ''}") not in systems)

    for document, source in documents or everything:
        builder.begin_document(document.attributes.get("id", ""))
        if options.side == "source":
            _add_hypothesis(builder, document, source, system)
            continue
        name = "ref" if options.side == "reference" else "hyp"
        # The first reference, and the hypothesis that was added last.
        sides = document.elements(name)[:: 1 if name == "ref" else -1]
        side = next((it for it in sides if _is_in(it, options.target_lang)), None)
        if side is None:
            raise builder.error(document.start, f"this document has no <{name}> in {options.target_lang}")
        # A reference may skip segments, and those must not shift the rest.
        by_id = {segment.attributes.get("id"): segment.text for segment in side.find("seg")}
        for segment in source.find("seg"):
            builder.slot(
                segment.start,
                segment.start,
                [by_id.get(segment.attributes.get("id"), "")],
                partial(spell, escape=escape),
            )


def _add_hypothesis(builder: Builder, document: Element, source: Element, system: str) -> None:
    """Write the inside of `src` a second time, translated."""
    after = document.elements()[-1].end
    before = builder.text[document.inner_start : source.start]
    opening = f'<hyp system="{system}" lang="{builder.options.target_lang}">'
    builder.replace(after, after, before[len(before.rstrip()) :] + opening)
    builder.rewind(source.inner_start)
    for segment in source.find("seg"):
        builder.segment(segment.inner_start, segment.inner_end, [segment.text], partial(spell, escape=escape))
    builder.replace(source.inner_end, after, "</hyp>")


# The `srcset`, `doc` and `seg` files of WMT (SGML) and IWSLT (XML). A translation comes back as a `tstset`. Released
# files have repeated attributes and bare ampersands, which no XML parser accepts, so these are read as the campaigns'
# own scorers read them: by pattern.

_TAG = re.compile(r"<(/?)(srcset|refset|tstset|doc|seg)\b([^<>]*)>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);")


def _unescape_entities(text: str) -> str:
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text)


def _with(attributes: str, name: str, value: str) -> str:
    return re.sub(rf"""\s{name}=("[^"]*"|'[^']*'|\S+)""", "", attributes).rstrip() + f' {name}="{value}"'


@register("mteval", ".sgm", ".sgml", opening=r"<(mteval|srcset|refset|tstset)\b")
def read_mteval(builder: Builder) -> None:
    text, segment_start, sets = builder.text, None, 0
    write = partial(spell, escape=escape)
    declare_utf8(builder)
    for tag in _TAG.finditer(text):
        closing, name, attributes = tag[1], tag[2].lower(), tag[3]
        if (segment_start is not None) != (name == "seg" and bool(closing)):
            raise builder.error(segment_start or tag.start(), "<seg> and </seg> do not match")
        if segment_start is not None:
            builder.segment(segment_start, tag.start(), [_unescape_entities(text[segment_start : tag.start()])], write)
            segment_start = None
        elif name == "seg" and attributes.endswith("/"):
            builder.segment(tag.end(), tag.end(), [])
        elif name == "seg":
            segment_start = tag.end()
        elif name == "doc" and not closing:
            docid = re.search(r"""docid=["']?([^"'\s]*)""", attributes, re.IGNORECASE)
            builder.begin_document(docid[1] if docid else "")
            builder.replace(*tag.span(3), _with(attributes, "sysid", "dynfact"))
        elif closing and name != "doc":
            builder.replace(*tag.span(), "</tstset>")
        elif name != "doc":
            if (sets := sets + 1) > 1:
                raise builder.error(tag.start(), "a second set begins: give each set in a file of its own")
            attributes = _with(_with(attributes, "trglang", builder.options.target_lang), "sysid", "dynfact")
            builder.replace(*tag.span(), f"<tstset{attributes}>")
    if segment_start is not None or not sets or not re.search(r"</\w{3}set\s*>", text, re.IGNORECASE):
        raise builder.error(len(text), "expected a whole <srcset>, <refset> or <tstset>: is the file cut short?")
