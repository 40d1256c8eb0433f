"""WMT's XML, used since 2021. Each document comes back with a `hyp` beside what it had."""

import logging
from functools import partial

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import spell
from dynfact.documents.xml import Element, escape, parse_xml
from dynfact.languages.codes import primary_language

logger = logging.getLogger(__name__)


def _is_in(element: Element, language: str) -> bool:
    own = element.attributes.get("lang") or element.attributes.get("language") or language
    return primary_language(own) == primary_language(language)


@register("wmt", opening=r"<dataset\b", bilingual=True)
def read(builder: Builder) -> None:
    reading, root = builder.reading, parse_xml(builder)
    everything = [(document, source) for document in root.find("doc") for source in document.elements("src")[:1]]
    documents = [it for it in everything if _is_in(it[1], reading.source_lang)]
    if len(documents) < len(everything) and reading.side == "source":
        action = "leaving those out" if documents else "taking them all the same"
        count = len(everything) - len(documents)
        logger.warning("%s: %d documents are not marked as %s; %s", reading.path, count, reading.source_lang, action)
    systems = {hypothesis.attributes.get("system") for hypothesis in root.find("hyp")}
    system = next(name for number in range(len(systems) + 1) if (name := f"dynfact{number or ''}") not in systems)

    for document, source in documents or everything:
        builder.begin_document(document.attributes.get("id", ""))
        if reading.side == "source":
            _add_hypothesis(builder, document, source, system)
            continue
        name = "ref" if reading.side == "reference" else "hyp"
        # The first reference, and the hypothesis that was added last.
        sides = document.elements(name)[:: 1 if name == "ref" else -1]
        side = next((it for it in sides if _is_in(it, reading.target_lang)), None)
        if side is None:
            raise builder.error(document.start, f"this document has no <{name}> in {reading.target_lang}")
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
    opening = f'<hyp system="{system}" lang="{builder.reading.target_lang}">'
    builder.replace(after, after, before[len(before.rstrip()) :] + opening)
    builder.rewind(source.inner_start)
    for segment in source.find("seg"):
        builder.segment(segment.inner_start, segment.inner_end, [segment.text], partial(spell, escape=escape))
    builder.replace(source.inner_end, after, "</hyp>")
