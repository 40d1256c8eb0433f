"""Translating files into records, a group of documents at a time."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import lru_cache, partial

from tqdm import tqdm

from dynfact.errors import DynfactError
from dynfact.formats.document import ParsedFile, places_of
from dynfact.jobs.ledger import FOR_THE_FILE, Ledger, Record, record_of
from dynfact.jobs.workers import Leader
from dynfact.memory.translation_memory import Memory, open_memory
from dynfact.models.batch import pack
from dynfact.translation.checkpoints import Checkpoints
from dynfact.translation.document_state import FromFile
from dynfact.translation.documents import CarriedCache, translate_documents
from dynfact.translation.resources import Resources

GROUP_CHARACTERS = 20_000  # enough to fill batches, and little to lose at an interruption
CHARACTERS_A_ROW = 400  # of a batch, where batches are larger


def translate_files(
    resources: Resources,
    files: Sequence[ParsedFile],
    ledger: Ledger | None = None,
    cache: CarriedCache | None = None,
    leader: Leader | None = None,
) -> Iterator[tuple[ParsedFile, str, list[Record]]]:
    """Each file as soon as it is finished, with its translated text and its documents' records."""
    ledger = ledger or Ledger()
    records = _records(Documents(resources, files, ledger, cache), ledger, leader)
    for file in files:
        own = [next(records) for _ in file.documents]
        written = {
            slot: text
            for document, record in zip(file.documents, own, strict=True)
            for slot, text in zip(document.slots, record["written"], strict=True)
        }
        reported = [{name: record[name] for name in record if name not in FOR_THE_FILE} for record in own]
        approved = frozenset(key for record in own for key in record.get("approved", ()))
        yield file, file.render(written, approved), reported
    records.close()


class Documents:
    """All of a job's documents, which are known by their numbers. What is translated goes into the ledger."""

    def __init__(
        self, resources: Resources, files: Sequence[ParsedFile], ledger: Ledger, cache: CarriedCache | None = None
    ) -> None:
        self._resources, self._files, self._ledger, self._cache = resources, files, ledger, cache
        self._documents = [document for file in files for document in file.documents]
        self._file_numbers = [number for number, file in enumerate(files) for _ in file.documents]
        self._memory_of = lru_cache(maxsize=1)(self._open_memory)
        self._places_of = lru_cache(maxsize=1)(lambda file_number: places_of(files[file_number]))
        self.sizes = [sum(len(slot.text) for slot in it.slots if not slot.finished) for it in self._documents]
        if cache and ledger.cache:
            cache.stored = ledger.cache

    def size_left(self, number: int) -> int:
        return self._ledger.size_left(number, self.sizes[number])

    def groups(self, numbers: Sequence[int]) -> list[Sequence[int]]:
        """They are cut from the front, so a resumed run computes exactly what an unbroken one does."""
        backend = self._resources.backend
        a_row = CHARACTERS_A_ROW if backend.drafts_together else GROUP_CHARACTERS  # or a row is a whole document
        room = max(GROUP_CHARACTERS, a_row * backend.batch_sentences)
        runs = pack([self.sizes[number] for number in numbers], room, self._resources.documents_at_once)
        return [numbers[run.start : run.stop] for run in runs]

    def translate(self, group: Sequence[int], advance: Callable[[float], None]) -> None:
        """`advance` is told how many more characters are done."""
        documents, size = [self._documents[number] for number in group], sum(self.sizes[number] for number in group)
        translated = translate_documents(
            self._resources,
            [[[] if slot.finished else slot.parts for slot in document.slots] for document in documents],
            [document.name for document in documents],
            self._cache,
            lambda share: advance(share * size),
            list(map(self._from_file, group)),
        )
        records = dict(zip(group, map(record_of, documents, translated), strict=True))
        self._ledger.add_documents(records, self._cache.stored if self._cache else None)

    def _from_file(self, number: int) -> FromFile:
        checkpoints = Checkpoints(self._ledger.begun.get(number, {}), partial(self._ledger.add_sentences, number))
        document, file_number = self._documents[number], self._file_numbers[number]
        known = {} if self._resources.memory is None else self._places_of(file_number)
        places = [None if slot.finished else known.get(slot) for slot in document.slots]
        return FromFile(document.is_catalogue, self._memory_of(file_number), checkpoints, places)

    def _open_memory(self, file_number: int) -> Memory | None:
        file = self._files[file_number]
        if not file.translated or all(slot.finished for document in file.documents for slot in document.slots):
            return None
        try:
            return open_memory([file.translated], self._resources.pair)
        except DynfactError as error:
            raise DynfactError(f"{file.path}: its translations cannot serve as a memory: {error}") from error


def _records(documents: Documents, ledger: Ledger, leader: Leader | None) -> Generator[Record, None, None]:
    """In the order of the input, whoever translates them."""
    numbers = range(len(documents.sizes))
    left = {number: documents.size_left(number) for number in numbers if number not in ledger.finished}
    groups = deque(documents.groups(leader.share_out(left) if leader else list(left)))
    with progress_bar(sum(documents.sizes), sum(left.values())) as bar:

        def advance(characters: float) -> None:
            if leader:
                characters += leader.gather()
            bar.update(min(characters, bar.total - bar.n))

        for number in numbers:
            while number not in ledger.finished:
                if groups:
                    documents.translate(groups.popleft(), advance)
                else:
                    assert leader is not None
                    advance(leader.gather(wait=True))
            yield ledger.finished[number]


def progress_bar(total: int, left: int) -> tqdm:
    return tqdm(
        total=total,
        initial=total - left,
        bar_format="{percentage:3.0f}%|{bar}| {elapsed} so far, about {remaining} left",
        delay=3,
        mininterval=0.5 if sys.stderr.isatty() else 10,
        smoothing=0,
        leave=False,
    )
