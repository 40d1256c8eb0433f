"""Processor time of all that a translation does outside the model, for each sentence, and its calls to the model.

The model's answers are kept in a recording, so only the first run needs the model's time. That time is never counted.
Every line is translated once, so no cache is warmer than a user's would be.
"""

import argparse
import cProfile
import gc
import hashlib
import json
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import astuple, dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from dynfact import Translator
from dynfact.adaptation.retrieval import key_cache
from dynfact.backends import transformer


@dataclass(frozen=True)
class Replayed:
    """What the back end reads of a hypothesis."""

    tokens: list[int]
    log_probs: list[float]
    flags: tuple[str, ...]
    repairs: tuple[str, ...]
    attention: np.ndarray | None
    uncertainty: float = 0.0


class Recording:
    """It stands in for the model. An answer is found by its own question, whatever else is in the batch."""

    def __init__(self, path: Path, profile: cProfile.Profile | None) -> None:
        self.path, self.profile, self.calls, self.seconds = path, profile, Counter(), 0.0
        self.answers = json.loads(path.read_text()) if path.exists() else {}
        self._size = len(self.answers)
        self._stand_in(transformer, "search_documents", self._search)
        self._stand_in(transformer, "last_sentence_losses", self._losses)
        self._stand_in(transformer, "align_all", self._align)
        self._stand_in(key_cache, "read_pairs", lambda real, *arguments: real(*arguments))

    def _stand_in(self, module: object, name: str, answer: Callable) -> None:
        real = getattr(module, name)

        def uncounted(*arguments: object) -> object:
            started = time.process_time()
            if self.profile:
                self.profile.disable()
            result = answer(real, *arguments)
            if self.profile:
                self.profile.enable()
            self.calls[name] += 1
            self.seconds += time.process_time() - started
            return result

        setattr(module, name, uncounted)

    def _answers(self, questions: list, ask: Callable[[], list]) -> list:
        keys = list(map(repr, questions))
        if not all(key in self.answers for key in keys):
            for key, answer in zip(keys, ask(), strict=True):
                self.answers.setdefault(key, answer)
        return [self.answers[key] for key in keys]

    def _search(self, real: Callable, model: object, documents: list, *more: object) -> list[list[Replayed]]:
        def stored(it: Replayed) -> list:
            attention = None if it.attention is None else it.attention.astype(float).round(3).tolist()
            return [list(it.tokens), list(it.log_probs), it.flags, it.repairs, attention]

        asked = [source for source in chain(*documents) if not source.is_context]
        questions = [[*map(list, (it.tokens, it.forced, it.lead_in, it.avoided)), bool(it.neighbours)] for it in asked]
        found = self._answers(questions, lambda: [list(map(stored, own)) for own in real(model, documents, *more)])
        return [
            [
                Replayed(tokens, log_probs, tuple(flags), tuple(repairs), np.float32(weights) if weights else None)
                for tokens, log_probs, flags, repairs, weights in own
            ]
            for own in found
        ]

    def _losses(self, real: Callable, model: object, passages: list, targets: list, *more: object) -> torch.Tensor:
        questions = [(passage[-1].tokens, target) for passage, target in zip(passages, targets, strict=True)]
        return torch.tensor(self._answers(questions, lambda: real(model, passages, targets, *more).tolist()))

    def _align(self, real: Callable, model: object, pairs: list, *more: object) -> list[np.ndarray]:
        return list(map(np.float32, self._answers(pairs, lambda: [it.tolist() for it in real(model, pairs, *more)])))

    def save(self) -> None:
        if len(self.answers) > self._size:
            self.path.write_text(json.dumps(self.answers))


def documents_in(path: Path, count: int) -> list[list[str]]:
    """The first `count` lines that differ. A line `<d>` begins a document."""
    documents, seen = [[]], set()
    for line in path.read_text(encoding="utf-8").split("\n"):
        if line == "<d>":
            documents.append([])
        elif line and line not in seen and len(seen) < count:
            documents[-1].append(line)
            seen.add(line)
    return list(filter(None, documents))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="English sentences")
    parser.add_argument("recording", type=Path, help="a JSON file, which is made or added to")
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--glossary")
    parser.add_argument("--memory")
    parser.add_argument("--as-gpu", action="store_true", help="make the calls that a large GPU would get")
    parser.add_argument("--profile", type=Path, help="write cProfile's figures to this file")
    args = parser.parse_args()
    profile = cProfile.Profile() if args.profile else None
    recording = Recording(args.recording, profile)
    translator = Translator("en", "de", model=args.model, glossary=args.glossary, memory=args.memory)
    if args.as_gpu:
        translator.resources.backend.is_accelerated, translator.resources.backend.batch_sentences = True, 1024
    gc.collect()
    gc.freeze()  # or else the collector's walks over the recording would count

    def measured(documents: list[list[str]]) -> tuple[float, list]:
        recording.calls.clear()
        started = time.process_time() - recording.seconds
        translations = translator.translate_documents(documents)
        return 1000 * (time.process_time() - recording.seconds - started), [
            *chain(*(it.segments for it in translations))
        ]

    print(f"one short line, with what it loads: {measured([['The house is small.']])[0]:.0f} ms")
    print(f"then one with values: {measured([['It was not 5 miles at 3 pm on 4 May.']])[0]:.0f} ms")
    if profile:
        profile.clear()
        profile.enable()
    milliseconds, segments = measured(documents_in(args.text, args.lines))
    if profile:
        profile.dump_stats(args.profile)
    print(f"then {len(segments)} lines: {milliseconds / len(segments):.2f} ms each")
    print("calls to the model:", ", ".join(f"{name} {count}" for name, count in recording.calls.items()))
    digest = hashlib.sha256(repr(list(map(astuple, segments))).encode()).hexdigest()[:12]
    print(f"{sum(bool(it.flags) for it in segments)} flagged, {sum(bool(it.repairs) for it in segments)} repaired")
    print(f"digest of the translations, flags and confidences: {digest}")
    recording.save()


if __name__ == "__main__":
    main()
