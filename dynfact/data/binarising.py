"""From raw parallel documents to a prepared folder."""

import logging
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from dynfact.data.prepared import write_prepared
from dynfact.data.subwords import learn_bpe, learn_sentencepiece
from dynfact.documents.parallel import files_of, read_parallel
from dynfact.languages.codes import LanguagePair
from dynfact.models.loading import load_vocabulary
from dynfact.storage import atomic_folder

logger = logging.getLogger(__name__)


def prepare(
    prefixes: dict[str, Sequence[str]],
    pair: LanguagePair,
    dest: Path,
    pretrained: str | None,
    subwords: str,
    vocab_size: int,
) -> None:
    """`prefixes` lists the corpora of each split. Unless `pretrained`, the vocabulary is learnt from `train`."""
    splits = {
        name: [document for prefix in corpora for document in read_parallel(prefix, *pair)]
        for name, corpora in prefixes.items()
    }
    with atomic_folder(dest, files_of(chain(*prefixes.values()), *pair)) as folder:
        if pretrained:
            vocabulary = load_vocabulary(pretrained, pair)
        else:
            source, target = ([line for document in splits["train"] for line in document[side]] for side in (0, 1))
            learn = learn_bpe if subwords == "bpe" else learn_sentencepiece
            vocabulary = learn(pair, (source, target), vocab_size)
        write_prepared(folder, vocabulary, splits)
    for name, documents in splits.items():
        logger.info("%s: %d documents, %d sentences", name, len(documents), sum(len(side) for side, _ in documents))
