"""JSON bundles: nested, as i18next has them, or ARB. Only values change, and the keys of plural forms."""

import json
import re

from dynfact.formats.catalogues.bundles import Container, Scalar, Tree
from dynfact.formats.document import Builder
from dynfact.formats.registry import register
from dynfact.limits import MAX_NESTING

_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"|[\[\]{}]|[^\s,:\[\]{}"]+')


@register("json", ".json", ".arb", opening=r'\{[ \t]*\n\s*"')
def read(builder: Builder) -> None:
    parse_tree(builder).add_segments()


def parse_tree(builder: Builder, counts_strings: bool = True) -> Tree:
    try:
        json.loads(builder.text, parse_int=str)
    except json.JSONDecodeError as error:
        raise builder.error(error.pos, f"not valid JSON: {error.msg.removesuffix(' at')}") from error
    except RecursionError as error:
        raise builder.error(0, f"values are nested more than {MAX_NESTING} deep") from error
    # The library says whether it is valid, but not where each value stands.
    tree = Tree(builder, counts_strings)
    for token in _TOKEN.finditer(builder.text):
        if token[0] in ("{", "["):
            tree.open(token.start(), Container(is_mapping=token[0] == "{"))
        elif token[0] in ("}", "]"):
            tree.close(token.end())
        else:
            tree.add(Scalar(*token.span(), json.loads(token[0]) if token[0].startswith('"') else None, _write))
    return tree


def _write(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
