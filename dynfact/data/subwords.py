"""Learning a vocabulary from the training text."""

import io
import re
from collections import Counter
from contextlib import redirect_stderr
from itertools import chain
from typing import Any

from dynfact.errors import DynfactError, first_line
from dynfact.models.segmenters import SentencePiece, Words
from dynfact.models.vocabulary import Tokenizer, Vocabulary

_MARKERS = ["<pad>", "</s>", "<unk>"]
_PAD, _EOS, _UNK = range(3)


def _tokenizer(language: str, pieces: list[str], segmenter: dict[str, Any]) -> Tokenizer:
    return Tokenizer(language, _MARKERS + pieces, [_PAD, _EOS, _UNK], _UNK, segmenter)


def _vocabulary(source: Tokenizer, target: Tokenizer) -> Vocabulary:
    return Vocabulary(source, target, _PAD, _EOS, [], [_EOS], [_EOS])


def learn_sentencepiece(pair: tuple[str, str], sides: tuple[list[str], list[str]], size: int) -> Vocabulary:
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


def learn_bpe(pair: tuple[str, str], sides: tuple[list[str], list[str]], merges: int) -> Vocabulary:
    """For each language on its own: Moses or jieba words, then `merges` operations of subword-nmt."""
    return _vocabulary(*(_learn_bpe_side(language, side, merges) for language, side in zip(pair, sides, strict=True)))


def _learn_bpe_side(language: str, sentences: list[str], merges: int) -> Tokenizer:
    from subword_nmt.learn_bpe import learn_bpe as learn_codes

    words = Counter(chain.from_iterable(map(Words(language).split, sentences)))
    if all(len(word) < 2 for word in words):
        raise DynfactError(f"the {language} training text has nothing for BPE to merge")
    codes = io.StringIO()
    with redirect_stderr(io.StringIO()):
        learn_codes([f"{word} {count}" for word, count in words.items()], codes, merges, min_frequency=1, is_dict=True)
    subwords = Words(codes=codes.getvalue())
    # Any character may end up alone in a new word, at its end or inside it.
    letters = {piece for letter in set("".join(words)) for piece in (letter, f"{letter}@@")}
    pieces = sorted(letters.union(*map(subwords.split, words)))
    return _tokenizer(language, pieces, {"kind": "words", "language": language, "codes": codes.getvalue()})
