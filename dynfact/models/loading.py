"""Loading whichever model the user named, or the average of several."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair, is_same_pair, primary_language
from dynfact.models import stored
from dynfact.models.change import Change
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel
from dynfact.models.importers import huggingface, stock_fairseq
from dynfact.models.published import ModelNeededError, default_choice
from dynfact.models.tuned import Tuned
from dynfact.models.vocabulary import Vocabulary
from dynfact.models.weights import read_torch_file
from dynfact.storage import MANIFEST


def default_model(pair: LanguagePair) -> str:
    """Return the default model's name. For a pair that the table lacks, OPUS-MT's usual name is tried."""
    choice = default_choice(pair)
    return choice.name if choice else "Helsinki-NLP/opus-mt-{}-{}".format(*map(primary_language, pair))


@contextmanager
def suggesting_another(name: object, pair: LanguagePair) -> Iterator[None]:
    """If no model was named, and the default one cannot be had, the error says which to try."""
    try:
        yield
    except huggingface.UnavailableModelError as error:
        if name:
            raise
        raise ModelNeededError(str(error).rstrip("."), pair) from error


def load_model(
    name: str | Path,
    pair: LanguagePair | None = None,
    any_pair: bool = False,
    mapped: bool = False,
    share: float = 1.0,
    dictionaries: Sequence[Path] = (),
) -> DocumentModel:
    """Load a checkpoint, an exported or tuned folder, or a Hugging Face folder or name.

    A Hugging Face model needs the `pair`. One that it was not trained on is refused, unless `any_pair`.
    If `mapped`, its weights are read from their file as they are needed, so that file must never change.
    A tuned model gets this `share` of its change.
    `dictionaries` are more folders in which those of a stock fairseq checkpoint may be.
    """
    path = Path(name)
    if (tuned := Tuned.named(name)).change and tuned.pair:
        _check_pair(name, tuned.pair, pair)
        model = load_model(tuned.base, pair or tuned.pair, any_pair, mapped)
        Change.read(tuned.change).add_to(model, share, tuned.base)
        return model
    if path.is_file():
        checkpoint = read_torch_file(path)
        if stored.is_our_checkpoint(checkpoint):
            model = stored.from_checkpoint(checkpoint, path)
        else:
            model = stock_fairseq.load(checkpoint, path, pair, dictionaries)
    elif (path / MANIFEST).is_file():
        model = stored.from_export(path)
    else:
        files = huggingface.ModelFiles(str(name))
        files.require_translator()
        if pair is None:
            raise DynfactError(f"{name} is a Hugging Face model: name its languages with -s and -t")
        return huggingface.load(files, pair, any_pair, mapped)
    _check_pair(name, (model.vocabulary.source.language, model.vocabulary.target.language), pair)
    return model


def _check_pair(name: object, own: LanguagePair, pair: LanguagePair | None) -> None:
    if pair and not is_same_pair(pair, own):
        raise DynfactError(f"{name} translates {own[0]} to {own[1]}, not {pair[0]} to {pair[1]}")


def load_vocabulary(name: str, pair: LanguagePair) -> Vocabulary:
    """The vocabulary of a model that is to be trained further. A hub model's weights are not fetched."""
    if Path(name).exists():
        return load_model(name, pair, any_pair=True).vocabulary
    return huggingface.describe(huggingface.ModelFiles(name), pair, any_pair=True)[1]


def have_one_shape(first: ModelConfig, second: ModelConfig) -> bool:
    """Tell whether two models differ at most in how they were trained."""

    def shape(config: ModelConfig) -> ModelConfig:
        rates = replace(config.transformer, dropout=0, attention_dropout=0, activation_dropout=0)
        return replace(config, transformer=rates, piece_sentences=0)

    return shape(first) == shape(second)


@torch.no_grad()
def average_models(names: Sequence[str], pair: LanguagePair | None = None) -> DocumentModel:
    """Average the models' weights.

    It is a running mean, so two models are in memory at a time, and equal weights stay exactly as they are.
    """
    mean = load_model(names[0], pair)
    weights = mean.state_dict()
    for count, name in enumerate(names[1:], start=2):
        model = load_model(name, pair)
        if model.vocabulary != mean.vocabulary:
            raise DynfactError(f"cannot average {name} with {names[0]}: it has another vocabulary")
        own = model.state_dict()
        if not have_one_shape(model.config, mean.config) or any(own[key].shape != weights[key].shape for key in own):
            raise DynfactError(f"cannot average {name} with {names[0]}: it has another architecture or size")
        for key, weight in weights.items():
            weight.lerp_(own[key], 1 / count)
    return mean
