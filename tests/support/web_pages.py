"""Putting a page that is given as text through a translator whose output is known."""

import re
from pathlib import Path

from backends import Identity, resources_of

from dynfact.formats.document import ReadOptions
from dynfact.formats.reading import parse_text
from dynfact.jobs.translating import translate_files


class Shouting(Identity):
    """Writes in capitals, and like a real model it reads a no-break space as a plain one."""

    def change(self, text):
        return re.sub(r"\s", " ", text.upper())


def read(text, format, pair=("en", "de"), **options):
    return parse_text(text, ReadOptions(Path("page"), *pair, **options), format)


def translate(text, format, backend=None, pair=("en", "de")):
    ((_, translation, _),) = translate_files(resources_of(backend or Shouting(), pair), [read(text, format, pair)])
    return translation


def sentences(text, format):
    """What the model is given."""
    translate(text, format, backend := Shouting())
    return backend.seen


def source_and_translation(page):
    """Of a page that has «» around what is translated."""
    stretches = page.replace("»", "«").split("«")
    return "".join(stretches), "".join(text.upper() if index % 2 else text for index, text in enumerate(stretches))
