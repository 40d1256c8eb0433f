"""The settings at the top of a Markdown page. Its title and description are translated."""

import json
import re
import tomllib
from functools import partial

import yaml

from dynfact.documents.document import Builder
from dynfact.documents.markup import Parts, plain_text
from dynfact.documents.web.spaces import one_line

_KEYS = "title|description"
_YAML = re.compile(r"---[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*+[^\s:][^\n:]*:\s)((?:.*\n)*?)(?:---|\.\.\.)[ \t]*$", re.M)
_TOML = re.compile(r"\+\+\+[ \t]*\n(?=(?:[ \t]*(?:#.*)?\n)*+(?:\[|[\w.-]+ *=))((?:.*\n)*?)\+\+\+[ \t]*$", re.M)
_TOML_TEXT = re.compile(rf"""^(?:{_KEYS}) *= *("(?:\\.|[^"\\\n])+"|'[^'\n]+')|^\[""", re.M)
# MkDocs also reads settings that have no lines around them.
_BARE = re.compile(rf"(?=(?:[a-z_-]+: .*\n)*?(?:{_KEYS}): )(?:[a-z_-]+: .*\n(?: {{4}}.*\n)*)++(?=\n)")
_BARE_TEXT = re.compile(rf"^(?:{_KEYS}): +(\S(?:.*\S)?)", re.M)


def add_front_matter(builder: Builder) -> int:
    """Returns where it ends."""
    if found := _YAML.match(builder.text):
        _add_yaml(builder, *found.span(1))
    elif found := _TOML.match(builder.text):
        _add_toml(builder, *found.span(1))
    elif found := _BARE.match(builder.text):
        for setting in _BARE_TEXT.finditer(builder.text, 0, found.end()):
            builder.segment(*setting.span(1), [setting[1]], lambda parts: one_line(plain_text(parts)))
    return found.end() if found else 0


def _add_yaml(builder: Builder, start: int, end: int) -> None:
    text = builder.text[start:end]
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it cannot be read")
        cause = f"the front matter is not valid YAML: {problem}"
        raise builder.error(start + (mark.index if mark else 0), cause) from error
    for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
        raw = text[value.start_mark.index : value.end_mark.index].rstrip()
        is_text = value.tag.endswith(":str") and not raw.startswith(("&", "!"))  # an anchor's text is used elsewhere
        if is_text and re.fullmatch(_KEYS, str(key.value), re.IGNORECASE):
            place, parts = start + value.start_mark.index, [one_line(value.value).strip()]
            builder.segment(place, place + len(raw), parts, partial(_write_yaml, is_plain=value.style is None))


def _write_yaml(parts: Parts, is_plain: bool) -> str:
    """Without quotes if the source had none, and the translation needs none."""
    text = plain_text(parts)
    if is_plain and yaml.safe_dump(text, allow_unicode=True, width=float("inf")).removesuffix("\n...\n") == text:
        return text
    return yaml.safe_dump(text, allow_unicode=True, width=float("inf"), default_style='"').rstrip("\n")


def _add_toml(builder: Builder, start: int, end: int) -> None:
    try:
        settings = tomllib.loads(builder.text[start:end])
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise builder.error(start, f"the front matter that begins here is not valid TOML: {error}") from error
    for setting in _TOML_TEXT.finditer(builder.text, start, end):
        if not setting[1]:  # a table begins, and its keys are not the page's
            break
        if isinstance(text := settings.get(setting[0].partition("=")[0].strip()), str):
            builder.segment(*setting.span(1), [text], lambda parts: json.dumps(plain_text(parts), ensure_ascii=False))
