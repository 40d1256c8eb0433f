"""From raw parallel documents to a prepared folder, with a vocabulary that is learnt or pretrained."""

import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stderr
from itertools import chain
from pathlib import Path
from typing import Any

from dynfact.data.prepared import PreparedData, Side, write_prepared
from dynfact.errors import DynfactError, first_line
from dynfact.languages.codes import LanguagePair
from dynfact.memory.corpora import paths_of, read_documents
from dynfact.models.importers.stock_vocabulary import for_raw_text
from dynfact.models.loading import load_vocabulary
from dynfact.models.vocabulary import SentencePiece, Tokenizer, Vocabulary, Words
from dynfact.storage import atomic_folder

logger = logging.getLogger(__name__)


def prepare(
    prefixes: dict[str, Sequence[str]],
    pair: LanguagePair,
    dest: Path,
    pretrained: str | None,
    subwords: str,
    vocab_size: int,
    codes: Sequence[Path] = (),
) -> None:
    """`prefixes` lists the corpora of each split. Unless `pretrained`, the vocabulary is learnt from `train`."""
    splits = {
        name: [document for prefix in corpora for document in read_documents(prefix, pair)]
        for name, corpora in prefixes.items()
    }
    with atomic_folder(dest, paths_of(chain(*prefixes.values()), pair)) as folder:
        if pretrained:
            vocabulary = for_raw_text(load_vocabulary(pretrained, pair), codes, pretrained)
        else:
            source, target = ([line for document in splits["train"] for line in document[side]] for side in (0, 1))
            learn = _learn_bpe if subwords == "bpe" else _learn_sentencepiece
            vocabulary = learn(pair, (source, target), vocab_size)
        write_prepared(folder, vocabulary, splits)
    for name in splits:
        split = PreparedData(dest).split(name)
        unknown = " and ".join(map(_unknown_share, (split.source, split.target)))
        logger.info(
            "%s: %d documents, %d sentences, %s", name, len(split.documents), len(split.source.lengths), unknown
        )


def _unknown_share(side: Side) -> str:
    unknown = sum(side.tokens(index).count(side.tokenizer.unk) for index in range(len(side.lengths)))
    return f"{unknown / max(1, side.lengths.sum()):.2%} unknown tokens in {side.tokenizer.language}"


# Learning a vocabulary from the training text.

_MARKERS = ["<pad>", "</s>", "<unk>"]
_PAD, _EOS, _UNK = range(3)


def _tokenizer(language: str, pieces: list[str], segmenter: dict[str, Any]) -> Tokenizer:
    return Tokenizer(language, _MARKERS + pieces, [_PAD, _EOS, _UNK], _UNK, segmenter)


def _vocabulary(source: Tokenizer, target: Tokenizer) -> Vocabulary:
    return Vocabulary(source, target, _PAD, _EOS, [], [_EOS], [_EOS])


def _learn_sentencepiece(pair: tuple[str, str], sides: tuple[list[str], list[str]], size: int) -> Vocabulary:
    """One unigram model for both languages, of at most `size` pieces."""
    import sentencepiece

    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=chain(*sides),
            model_writer=model,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            pad_id=_PAD,
            eos_id=_EOS,
            unk_id=_UNK,
            bos_id=-1,
            minloglevel=2,
        )
    except RuntimeError as error:
        needed = re.search(r"required_chars\. \d+ vs (\d+)", str(error))
        cause = f"the text's characters alone need {needed[1]}" if needed else first_line(error)
        raise DynfactError(f"cannot learn a vocabulary of {size} pieces: {cause}") from error
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [processor.id_to_piece(index) for index in range(len(_MARKERS), len(processor))]
    return _vocabulary(*(_tokenizer(language, pieces, SentencePiece.describe(model.getvalue())) for language in pair))


def _learn_bpe(pair: tuple[str, str], sides: tuple[list[str], list[str]], merges: int) -> Vocabulary:
    """For each language on its own: Moses or jieba words, then `merges` operations of subword-nmt."""
    return _vocabulary(*(_learn_bpe_side(language, side, merges) for language, side in zip(pair, sides, strict=True)))


def _learn_bpe_side(language: str, sentences: list[str], merges: int) -> Tokenizer:
    from subword_nmt.learn_bpe import learn_bpe

    words = Counter(chain.from_iterable(map(Words(language).split, sentences)))
    if all(len(word) < 2 for word in words):
        raise DynfactError(f"the {language} training text has nothing for BPE to merge")
    codes = io.StringIO()
    with redirect_stderr(io.StringIO()):
        learn_bpe([f"{word} {count}" for word, count in words.items()], codes, merges, min_frequency=1, is_dict=True)
    subwords = Words(codes=codes.getvalue())
    # Any character may end up alone in a new word, at its end or inside it.
    letters = {piece for letter in set("".join(words)) for piece in (letter, f"{letter}@@")}
    pieces = sorted(letters.union(*map(subwords.split, words)))
    return _tokenizer(language, pieces, {"kind": "words", "language": language, "codes": codes.getvalue()})
