"""The folder that `dynfact tune` makes: a base model's name, and what was trained on top of it."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.storage import MANIFEST, StoredFormat, read_json, write_json

TUNED = StoredFormat("dynfact tuned model", 1)
START_FILE = "start.safetensors"


@dataclass(frozen=True)
class Tuned:
    base: str
    adapters: list[Path] = field(default_factory=list)
    """peft folders, to be merged in order."""
    start: Path | None = None
    """Meta-initialised LoRA weights, which were trained with the settings in `learning`."""
    learning: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def named(cls, name: str | Path) -> "Tuned":
        """Read a tuned folder. Any other model counts as a base with nothing on top."""
        folder = Path(name)
        manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).is_file() else None
        if not isinstance(manifest, dict) or manifest.get("format") != TUNED.name:
            return cls(str(name))
        try:
            adapters = [folder / f"adapter-{number + 1}" for number in range(TUNED.check(manifest, folder)["adapters"])]
            start = folder / START_FILE if manifest["learning"] else None
            return cls(manifest["base"], adapters, start, manifest["learning"], manifest["history"])
        except (KeyError, TypeError) as error:
            raise DynfactError(f"{folder / MANIFEST} is damaged: {error!r}") from error

    @property
    def is_chat_model(self) -> bool:
        from dynfact.models.importers.huggingface import ModelFiles  # it needs torch, which checking flags does not

        path = Path(self.base)
        return not (path.is_file() or (path / MANIFEST).is_file()) and ModelFiles(self.base).is_causal

    def write(self, folder: Path) -> None:
        """Adapters that are not yet in the folder are copied, so that it needs only the base."""
        for number, adapter in enumerate(self.adapters):
            if adapter.parent != folder:
                shutil.copytree(adapter, folder / f"adapter-{number + 1}")
        base = str(Path(self.base).resolve()) if Path(self.base).exists() else self.base
        content = {"base": base, "adapters": len(self.adapters), "learning": self.learning, "history": self.history}
        write_json(folder / MANIFEST, TUNED.stamp(content))
