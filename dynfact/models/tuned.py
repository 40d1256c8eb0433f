"""The folder that `dynfact tune` makes: a base model's name, and what was trained on top of it."""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dynfact.errors import DynfactError
from dynfact.languages.codes import LanguagePair
from dynfact.storage import MANIFEST, StoredFormat, read_json, write_json

TUNED = StoredFormat("dynfact tuned model", 2)  # version 1 had no change
START_FILE = "start.safetensors"
CHANGE_FILE = "change.safetensors"


@dataclass(frozen=True)
class Tuned:
    base: str
    adapters: list[Path] = field(default_factory=list)
    """peft folders, to be merged in order."""
    start: Path | None = None
    """Meta-initialised LoRA weights, which were trained with the settings in `learning`."""
    learning: dict[str, Any] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    change: Path | None = None
    """What is added to a translation model's weights, and was learnt for the languages in `pair`."""
    pair: LanguagePair | None = None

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
            tuned = cls(manifest["base"], adapters, start, manifest["learning"], manifest["history"])
            if not manifest.get("change"):
                return tuned
            source_lang, target_lang = manifest["change"]["languages"]
            return replace(tuned, change=folder / CHANGE_FILE, pair=(source_lang, target_lang))
        except (KeyError, TypeError, ValueError) as error:
            raise DynfactError(f"{folder / MANIFEST} is damaged: {error!r}") from error

    @property
    def is_chat_model(self) -> bool:
        from dynfact.models.importers.huggingface import ModelFiles  # it needs torch, which checking flags does not

        path = Path(self.base)
        return not (path.is_file() or (path / MANIFEST).is_file()) and ModelFiles(self.base).is_causal

    def write(self, folder: Path) -> None:
        """What is not yet in the folder is copied, so that it needs only the base."""
        for number, adapter in enumerate(self.adapters):
            if adapter.parent != folder:
                shutil.copytree(adapter, folder / f"adapter-{number + 1}")
        if self.change and self.change.parent != folder:
            shutil.copy(self.change, folder / CHANGE_FILE)
        base = str(Path(self.base).resolve()) if Path(self.base).exists() else self.base
        content = {"base": base, "adapters": len(self.adapters), "learning": self.learning, "history": self.history}
        write_json(folder / MANIFEST, TUNED.stamp(content | {"change": self.change and {"languages": self.pair}}))
