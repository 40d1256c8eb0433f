"""What transformers made of a model's small files, kept so that later runs need not import it, which takes seconds."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from dynfact import __version__
from dynfact.errors import DynfactError
from dynfact.languages import codes, model_tags
from dynfact.storage import StoredFormat, atomic_file, read_json, write_json

DESCRIPTION = StoredFormat("dynfact model description", 1)
_SMALL_FILES = (".json", ".model", ".spm", ".txt")


def kept_description(folder: Path, request: object) -> dict[str, Any] | None:
    """`request` is whatever else it depends on. A damaged one counts as missing."""
    with suppress(DynfactError, OSError):
        path = _path_for(folder, request)
        return DESCRIPTION.check(read_json(path), path)
    return None


def keep_description(folder: Path, request: object, description: dict[str, Any]) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(DynfactError, OSError), atomic_file(_path_for(folder, request)) as staging:
        write_json(staging, DESCRIPTION.stamp(description))


def _path_for(folder: Path, request: object) -> Path:
    """The name changes with the model's files, and with the code that reads them."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    files = [path for path in folder.iterdir() if path.suffix in _SMALL_FILES and path.is_file()]
    digest = hashlib.sha256(repr((__version__, request)).encode())
    code = [*sorted(Path(__file__).parent.glob("*.py")), Path(codes.__file__), Path(model_tags.__file__)]
    for path in [*sorted(files), *code]:
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return Path(HF_ASSETS_CACHE, "dynfact", f"{digest.hexdigest()[:32]}.json")
