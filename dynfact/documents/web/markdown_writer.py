"""From a translation to the Markdown of its heading, paragraph or cell."""

import re
from dataclasses import dataclass

from dynfact.documents.markup import Parts
from dynfact.documents.web.markdown_escaping import emphasis_count, with_emphasis_as_html, write_text
from dynfact.documents.web.markdown_inline import Surroundings, parse_inline
from dynfact.documents.web.markdown_leaves import Kind
from dynfact.documents.web.spaces import spell_no_break_spaces, with_spaces_back

_CLOSING_SIGNS = re.compile(r"(?<= )#(?=#*\s*\Z)")


@dataclass(frozen=True, slots=True)
class MarkdownWriter:
    kind: Kind
    raw: str
    source: Parts
    surroundings: Surroundings
    is_in_quotes: bool

    def write(self, translation: Parts) -> str:
        parts = with_spaces_back(self.source, translation)
        written, wanted = self._spell(parts), emphasis_count(parts)
        if wanted and emphasis_count(parse_inline(written, self.surroundings)) < wanted:
            written = self._spell(with_emphasis_as_html(parts))
        return _CLOSING_SIGNS.sub(r"\\#", written) if self.kind == "heading" else written

    def _spell(self, parts: Parts) -> str:
        is_special = {"|": self.kind == "cell", '"': self.is_in_quotes, "$": "\\$" in self.raw}
        also = "".join(sign for sign in is_special if is_special[sign])
        written = write_text(parts, also, opens_block=self.kind in ("paragraph", "heading"))
        return spell_no_break_spaces(written, self.raw)
