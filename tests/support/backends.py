"""Back ends whose translations are known, and a way to put a file through one."""

import codecs
import re

import numpy as np

from dynfact.backends.protocol import Backend, Candidate, Query
from dynfact.formats.document import ReadOptions
from dynfact.formats.reading import read_file
from dynfact.jobs.translating import translate_files
from dynfact.terms.glossary_files import open_glossary
from dynfact.translation.documents import translate_documents
from dynfact.translation.resources import Resources
from dynfact.translation.settings import Checks


class Identity(Backend):
    """Like T5, it cannot read anything outside Latin-1. It reads one sentence of context if `reads_context`."""

    batch_sentences, drafts_together, reads_context = 48, True, False

    def __init__(self, change=None):
        self.change = change or self.change
        self.passages = []

    @property
    def seen(self):
        return [sentence.source for passage in self.passages for sentence in passage if isinstance(sentence, Query)]

    def change(self, text):
        return text

    def answer(self, query):
        return self.change(query.source)

    def for_document(self, lora=None):
        return self

    def unreadable(self, text):
        return [match.span() for match in re.finditer(r"[^\0-\xff]|[<>{}\\]", text)]

    def context_start(self, index):
        return max(0, index - 1) if self.reads_context else index

    def reads_translations(self, source):
        return self.reads_context

    def draft(self, passages, watch=None, progress=None):
        self.passages += passages
        answers = (self.answer(query) for passage in passages for query in passage if isinstance(query, Query))
        return [[Candidate(answer)] if isinstance(answer, str) else answer for answer in answers]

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


def parse(path, format=None, pair=("en", "en"), **options):
    return read_file(ReadOptions(path, *pair, **options), format)


def exact_parts(memory, parts, align):
    return (exact := memory.exact(parts, align)) and exact.parts


def texts(parsed):
    return [[slot.text for slot in document.slots] for document in parsed.documents]


def resources_of(backend, pair=("en", "de"), glossary=None, memory=None, **checks):
    return Resources(backend, pair, open_glossary(glossary, pair), Checks(**checks), memory)


def translate_lines(backend, lines, *pair, **options):
    """The segments of one document."""
    (translated,) = translate_documents(resources_of(backend, *pair, **options), [[[line] for line in lines]], ["1"])
    return translated.translation.segments


def put_through(backend, path, format=None, pair=("en", "en")):
    ((_, text, _),) = translate_files(resources_of(backend, pair), [parse(path, format, pair)])
    return text
