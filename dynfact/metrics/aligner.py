"""A word aligner that needs no training: words whose contextual embeddings choose each other.

The method is that of Dou and Neubig (2021), without their fine-tuning.
"""

import torch
from torch import Tensor
from tqdm import tqdm

from dynfact.errors import DynfactError, first_line
from dynfact.metrics.alignments import Aligned
from dynfact.models.devices import choose_device
from dynfact.models.linear import adopt_linears
from dynfact.text.words import find_words

_LAYER = 8
_THRESHOLD = 1e-3
_BATCH = 16
_CHUNK = 256  # segments whose embeddings are held at once


class Aligner:
    def __init__(self, name: str, device: str = "auto") -> None:
        from transformers import AutoConfig, AutoModel, AutoTokenizer
        from transformers.utils.logging import disable_progress_bar, set_verbosity_error

        disable_progress_bar()
        set_verbosity_error()  # or it would list the layers that are left out on purpose
        self.device = choose_device(device)
        try:
            layers = min(_LAYER, AutoConfig.from_pretrained(name, trust_remote_code=False).num_hidden_layers)
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self.model = AutoModel.from_pretrained(name, num_hidden_layers=layers, trust_remote_code=False)
        except Exception as error:  # a download fails in many ways
            raise DynfactError(f"cannot load the aligner {name}: {first_line(error)}") from error
        adopt_linears(self.model)
        self.model.to(self.device).eval()

    def align(self, sources: list[str], sides: list[list[str]], pair: tuple[str, str]) -> list[list[Aligned]]:
        """For each side, each segment's alignment with the source. A text that several sides share is read once."""
        results: list[list[Aligned]] = [[] for _ in sides]
        for start in tqdm(range(0, len(sources), _CHUNK), desc="aligning", delay=3, leave=False, unit_scale=_CHUNK):
            part = slice(start, start + _CHUNK)
            left = self._embed(sources[part], pair[0])
            right = self._embed([text for side in sides for text in side[part]], pair[1])
            for result, side in zip(results, sides, strict=True):
                result += [_link(left[s], right[t]) for s, t in zip(sources[part], side[part], strict=True)]
        return results

    @torch.no_grad()
    def _embed(self, texts: list[str], language: str) -> dict[str, tuple[list[str], list[int], Tensor]]:
        """For each text: its words, the word that each piece is of, and pieces × width."""
        embedded, ordered = {}, sorted(set(texts), key=lambda text: (len(text), text))
        limit = min(512, self.model.config.max_position_embeddings)
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            words = [[word.text for word in find_words(text, language)] for text in batch]
            flags = {"padding": True, "truncation": True, "max_length": limit, "return_tensors": "pt"}
            inputs = self.tokenizer([it or [""] for it in words], is_split_into_words=True, **flags)
            states = self.model(**inputs.to(self.device)).last_hidden_state.float().cpu()
            for row, text in enumerate(batch):
                owners = {place: word for place, word in enumerate(inputs.word_ids(row)) if word is not None}
                embedded[text] = words[row], list(owners.values()), states[row, list(owners)]
        return embedded


def _link(source: tuple[list[str], list[int], Tensor], target: tuple[list[str], list[int], Tensor]) -> Aligned:
    scores = source[2] @ target[2].T
    chosen = (scores.softmax(0) > _THRESHOLD) & (scores.softmax(1) > _THRESHOLD)
    return Aligned.of(source[0], target[0], ((source[1][a], target[1][b]) for a, b in chosen.nonzero().tolist()))
