"""The `srcset`, `doc` and `seg` files of WMT (SGML) and IWSLT (XML). A translation comes back as a `tstset`.

Released files have repeated attributes and bare ampersands, which no XML parser accepts, so these are
read as the campaigns' own scorers read them: by pattern.
"""

import re
from functools import partial
from html import unescape

from dynfact.documents.document import Builder
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import spell
from dynfact.documents.xml import declare_utf8, escape

_TAG = re.compile(r"<(/?)(srcset|refset|tstset|doc|seg)\b([^<>]*)>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);")


def unescape_entities(text: str) -> str:
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text)


def _with(attributes: str, name: str, value: str) -> str:
    return re.sub(rf"""\s{name}=("[^"]*"|'[^']*'|\S+)""", "", attributes).rstrip() + f' {name}="{value}"'


@register("mteval", ".sgm", ".sgml", opening=r"<(mteval|srcset|refset|tstset)\b")
def read(builder: Builder) -> None:
    text, segment_start, sets = builder.text, None, 0
    write = partial(spell, escape=escape)
    declare_utf8(builder)
    for tag in _TAG.finditer(text):
        closing, name, attributes = tag[1], tag[2].lower(), tag[3]
        if (segment_start is not None) != (name == "seg" and bool(closing)):
            raise builder.error(segment_start or tag.start(), "<seg> and </seg> do not match")
        if segment_start is not None:
            builder.segment(segment_start, tag.start(), [unescape_entities(text[segment_start : tag.start()])], write)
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
            attributes = _with(_with(attributes, "trglang", builder.reading.target_lang), "sysid", "dynfact")
            builder.replace(*tag.span(), f"<tstset{attributes}>")
    if segment_start is not None or not sets or not re.search(r"</\w{3}set\s*>", text, re.IGNORECASE):
        raise builder.error(len(text), "expected a whole <srcset>, <refset> or <tstset>: is the file cut short?")
