"""Models in Hugging Face's layout, from the hub or from a folder."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from dynfact import __version__
from dynfact.errors import DynfactError, first_line
from dynfact.languages import codes
from dynfact.languages.codes import is_same_pair
from dynfact.languages.english import GENDERLESS_PRONOUN
from dynfact.models.config import ModelConfig
from dynfact.models.context.base import DocumentModel
from dynfact.models.importers import bart, t5
from dynfact.models.importers.vocabulary import import_vocabulary
from dynfact.models.vocabulary import Vocabulary
from dynfact.models.weights import Weights, assemble, read_weights
from dynfact.storage import StoredFormat, atomic_file, read_json, write_json

_FAMILIES = dict.fromkeys(["t5", "mt5"], t5.convert) | dict.fromkeys(["marian", "m2m_100", "mbart"], bart.convert)
_WEIGHT_FILES = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
]


class UnavailableModelError(DynfactError):
    """A model's files could not be fetched or read, so another model may help."""


class ModelFiles:
    """Fetches files as they are needed, so an unsupported model is refused before its weights are.

    A file that was downloaded before is used without asking the network.
    """

    def __init__(self, name: str) -> None:
        self.name, path = name, Path(name)
        is_path = path.suffix == ".pt" or len(path.parts) > 2 or name.startswith((".", "/", "~"))
        if not path.is_dir() and is_path:
            raise DynfactError(f"cannot load model {name}: no such file or folder")
        config_file = self.find("config.json")
        if config_file is None:
            raise DynfactError(f"{name} is not a model: it has neither dynfact.json nor config.json")
        config, self.folder = read_json(config_file), config_file.parent
        self.family = config.get("model_type")
        # A chat model that also reads images, as Gemma 3 does, is named like a translation model.
        wraps_decoder = "text_config" in config and not config.get("is_encoder_decoder")
        endings = ("ForCausalLM", "ForConditionalGeneration") if wraps_decoder else "ForCausalLM"
        self.is_causal = any(it.endswith(endings) for it in config.get("architectures") or [])

    def require_translator(self) -> None:
        if self.family not in _FAMILIES:
            others = "only translate, terms and tune take a chat model" if self.is_causal else "or a chat model"
            raise DynfactError(
                f"{self.name} is a {self.family} model, which is not supported: use T5, mT5, MADLAD-400, Marian, "
                f"M2M100, NLLB or mBART ({others})"
            )

    def find(self, filename: str) -> Path | None:
        if Path(self.name).is_dir():
            path = Path(self.name, filename)
            return path if path.is_file() else None
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        try:
            if known := try_to_load_from_cache(self.name, filename):
                return Path(known) if isinstance(known, str) else None  # or it is known not to exist
            return Path(hf_hub_download(self.name, filename))
        except errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the hub lets its HTTP library's errors through, and that changes with its version
            if filename in _WEIGHT_FILES[:-1] and isinstance(error, errors.LocalEntryNotFoundError):
                return None  # offline, the cache may hold the weights under a later name
            cause = first_line(error.__cause__ or error)
            message = f"cannot download model {self.name}, and no folder has that name: {cause}"
            raise UnavailableModelError(message) from error

    def read_with(self, loader: str) -> Any:
        """`loader` names one of transformers' Auto classes."""
        import transformers

        try:
            return getattr(transformers, loader).from_pretrained(self.name, trust_remote_code=False)
        except Exception as error:  # each tokenizer class fails in its own way
            part = loader.removeprefix("Auto").lower()
            raise UnavailableModelError(f"cannot load the {part} of {self.name}: {first_line(error)}") from error

    def weights(self) -> Weights:
        path = next(filter(None, map(self.find, _WEIGHT_FILES)), None)
        if path is None:
            raise UnavailableModelError(f"{self.name} has no weights: expected {_WEIGHT_FILES[0]}")
        if path.suffix != ".json":
            return read_weights(path)
        weights: Weights = {}
        for shard in sorted(set(read_json(path)["weight_map"].values())):
            weights |= read_weights(self.find(shard) or path.with_name(shard))
        return weights


def describe(files: ModelFiles, pair: tuple[str, str], any_pair: bool) -> tuple[SimpleNamespace, Vocabulary]:
    """Return the configuration with transformers' defaults filled in, and the vocabulary."""
    files.require_translator()
    request = *pair, any_pair
    description = kept_description(files.folder, request)
    if description is None:
        config = files.read_with("AutoConfig")
        vocabulary = import_vocabulary(files.name, config, files.read_with("AutoTokenizer"), pair, any_pair)
        description = {"config": json.loads(config.to_json_string(use_diff=False)), "vocabulary": vocabulary.to_dict()}
        keep_description(files.folder, request, description)
    return SimpleNamespace(**description["config"]), Vocabulary.from_dict(description["vocabulary"])


def load(files: ModelFiles, pair: tuple[str, str], any_pair: bool, mapped: bool = False) -> DocumentModel:
    original, vocabulary = describe(files, pair, any_pair)
    config, weights = _FAMILIES[files.family](original, files.weights())
    model = assemble(ModelConfig(config), vocabulary, weights, files.name, mapped)
    reads_instruction = files.family == "t5" and vocabulary.source.decode(vocabulary.source_prefix)  # not MADLAD-400
    if reads_instruction and is_same_pair(pair, ("en", "de")):
        model.cues = GENDERLESS_PRONOUN  # T5 finds the right gender if it is shown the sentence before
    return model


# What transformers made of a model's small files, kept so that later runs need not import it, which takes seconds.

_DESCRIPTION = StoredFormat("dynfact model description", 1)
_SMALL_FILES = (".json", ".model", ".spm", ".txt")
_UNREAD = "generation_config.json"  # another program may download it later, which must not send us to the network


def kept_description(folder: Path, request: object) -> dict[str, Any] | None:
    """Read a cached description, or None if it is missing or damaged. `request` is what else it depends on."""
    with suppress(DynfactError, OSError):
        path = _path_for(folder, request)
        return _DESCRIPTION.check(read_json(path), path)
    return None


def keep_description(folder: Path, request: object, description: dict[str, Any]) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(DynfactError, OSError), atomic_file(_path_for(folder, request)) as staging:
        write_json(staging, _DESCRIPTION.stamp(description))


def _path_for(folder: Path, request: object) -> Path:
    """The name changes with the model's files, and with the code that reads them."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    files = [
        path for path in folder.iterdir() if path.suffix in _SMALL_FILES and path.name != _UNREAD and path.is_file()
    ]
    digest = hashlib.sha256(repr((__version__, request)).encode())
    code = [*sorted(Path(__file__).parent.glob("*.py")), Path(codes.__file__)]
    for path in [*sorted(files), *code]:
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return Path(HF_ASSETS_CACHE, "dynfact", f"{digest.hexdigest()[:32]}.json")
