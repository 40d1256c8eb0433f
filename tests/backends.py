"""Back ends whose translations are known, and a way to put a file through one."""

import codecs
import re

import numpy as np

from dynfact.decoding.backend import Candidate
from dynfact.documents.document import Reading
from dynfact.documents.reading import read_file
from dynfact.translation.job import translate_files
from dynfact.translation.pipeline import Pipeline


class Identity:
    """Like T5, it cannot read anything outside Latin-1."""

    batch_sentences = 48

    def __init__(self, change=None):
        self.change = change or self.change
        self.seen = []

    def change(self, text):
        return text

    def unknown(self, text):
        return [match.span() for match in re.finditer(r"[^\0-\xff]|[<>{}\\]", text)]

    def adapt_and_translate(self, documents, names, progress):
        return self.translate(documents, progress), [None] * len(documents)

    def translate(self, documents, progress):
        self.seen += documents
        results = (self.change(sentence) for document in documents for sentence in document)
        return [[Candidate(it)] if isinstance(it, str) else it for it in results]

    def align(self, source, target):
        return np.eye(len(source))[np.arange(len(target)) * len(source) // len(target)]


class Rot13(Identity):
    """Changes every letter and keeps every place, so that translating twice gives the source back."""

    def change(self, text):
        return codecs.encode(text, "rot13")


class Reversing(Identity):
    """Says the words backwards, and knows which is which."""

    def change(self, text):
        return " ".join(word.upper() for word in reversed(text.split()))

    def align(self, source, target):
        weights = np.zeros((len(target), len(source)))
        for ours, theirs in zip(re.finditer(r"\S+", target), reversed(list(re.finditer(r"\S+", source))), strict=False):
            weights[slice(*ours.span()), slice(*theirs.span())] = 1 / len(theirs[0])
        return weights


def parse(path, format=None, pair=("en", "en"), **reading):
    return read_file(Reading(path, *pair, **reading), format)


def texts(parsed):
    return [[slot.text for slot in document.slots] for document in parsed.documents]


def put_through(backend, path, format=None, pair=("en", "en")):
    ((_, text, _),) = translate_files(Pipeline(backend, *pair), [parse(path, format, pair)])
    return text
