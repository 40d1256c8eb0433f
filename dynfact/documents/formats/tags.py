"""IWSLT's `train.tags`: a segment a line, among lines of metadata that each hold a tag."""

import re

from dynfact.documents.document import Builder
from dynfact.documents.formats.lines import each_line
from dynfact.documents.formats.registry import register
from dynfact.documents.markup import spell

_METADATA = re.compile(r"\s*<(/?(?:doc|url|keywords|speaker|talkid|title|description|reviewer|translator))\b")


@register("tags", opening=r"<doc\b[^\n]*>\s*<(url|keywords|talkid|title|speaker)>|<url>[^\n]*</url>\s*<")
def read(builder: Builder) -> None:
    for start, end, line in each_line(builder.text):
        if metadata := _METADATA.match(line):
            # A talk's metadata comes before its text. Releases before 2017 have no <doc>.
            if metadata[1] in ("doc", "url", "talkid"):
                name = re.search(r'docid="([^"]*)|<talkid>([^<]*)', line)
                builder.begin_document((name[1] or name[2] or "") if name else "")
        else:
            builder.slot(start, end, [line], spell)
