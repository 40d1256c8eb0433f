"""The paper's feedback experiment (table 9): training on the adapter's answers, raw or corrected by a person."""

import json
from pathlib import Path
from typing import TextIO

from dynfact.adaptation.denoising.corruption import Example
from dynfact.documents.text import read_text, split_lines
from dynfact.errors import DynfactError
from dynfact.models.batch import Tokens
from dynfact.models.vocabulary import Tokenizer
from dynfact.storage import writing


class OwnAnswers:
    """Fake feedback. With a `sheet`, it also writes each answer down for a person to correct."""

    def __init__(self, tokenizer: Tokenizer, sheet: TextIO | None = None) -> None:
        self.tokenizer, self.sheet = tokenizer, sheet

    def __call__(self, example: Example, answer: Tokens) -> Tokens:
        if self.sheet:
            texts = {"input": example.source, "original": example.target, "answer": answer}
            entry = {name: self.tokenizer.decode(tokens) for name, tokens in texts.items()}
            with writing(self.sheet.name):
                print(json.dumps(entry, ensure_ascii=False), file=self.sheet, flush=True)
        return answer


class CorrectedAnswers:
    """Real feedback, from such a sheet. The noise is seeded by the text, so the same inputs come up again."""

    def __init__(self, tokenizer: Tokenizer, path: Path) -> None:
        self.tokenizer, self.path = tokenizer, path
        self.answers: dict[tuple[str, str], Tokens] = {}
        for number, line in enumerate(split_lines(read_text(path)), start=1):
            try:
                if line.strip():
                    entry = json.loads(line)
                    self.answers[entry["input"], entry["original"]] = tokenizer.encode(entry["answer"])
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise DynfactError(f"{path}, line {number}: expected JSON with input, original and answer") from error

    def __call__(self, example: Example, answer: Tokens) -> Tokens:
        key = self.tokenizer.decode(example.source), self.tokenizer.decode(example.target)
        if key not in self.answers:
            raise DynfactError(f"{self.path} has no answer for {key[0]!r}: was it written with other settings?")
        return self.answers[key]
