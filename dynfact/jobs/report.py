"""What a run says about itself: the report file, and the summary line."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dynfact.errors import DynfactError
from dynfact.storage import StoredFormat, write_json
from dynfact.text.words import words_of

if TYPE_CHECKING:
    from dynfact.terms.glossary import Glossary

REPORT = StoredFormat("dynfact translation report", 1)

BANDS = {100: "100%", 95: "95–99%", 85: "85–94%", 75: "75–84%", 50: "50–74%", 0: "no match"}


@dataclass
class Report:
    settings: dict[str, Any]
    documents: list[dict[str, Any]] = field(default_factory=list)
    text: str | None = None
    """The translated file, if the job has no output to write it to."""
    unchecked: tuple[str, ...] = ()
    """What the checks cannot see between the job's languages."""

    def _segments(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        return [(document, segment) for document in self.documents for segment in document["segments"]]

    def counts(self) -> dict[str, int]:
        segments = [segment for _, segment in self._segments()]
        return {
            "documents": len(self.documents),
            "segments": len(segments),
            "kept": sum(segment["translation"] is None for segment in segments),
            "from_memory": sum("memory" in segment["repairs"] for segment in segments),
            "repaired": sum(bool(set(segment["repairs"]) - {"memory"}) for segment in segments),
            "flagged": sum(bool(segment["flags"]) for segment in segments),
        }

    def to_dict(self) -> dict[str, Any]:
        summary: dict[str, Any] = self.counts() | {"words_by_match": self.words_by_match()}
        summary |= {"unchecked": list(self.unchecked)} if self.unchecked else {}
        return REPORT.stamp({"settings": self.settings, "summary": summary, "documents": self.documents})

    def write(self, path: Path, suffix: str, glossary: "Glossary") -> None:
        if suffix.lower() == ".json":
            write_json(path, self.to_dict())
        else:
            from dynfact.reports.translation import translation_page

            path.write_text(translation_page(self.to_dict(), glossary), encoding="utf-8")

    def words_by_match(self) -> dict[str, int]:
        """The source words that were translated, in the bands by which translators are paid."""
        words = dict.fromkeys(BANDS.values(), 0)
        for _, segment in self._segments():
            if segment["translation"] is not None:
                percent = segment.get("match") or 0  # a resumed document may be from before there were matches
                words[band_of(percent)] += len(words_of(segment["source"]))
        return words

    def misses(self) -> list[str]:
        return [
            f"{document['file']}:{segment['line']}: the translation lacks the term for {term!r}"
            for document, segment in self._segments()
            for term in segment["missed_terms"]
        ]

    def summary(self) -> str:
        counts = self.counts()
        line = f"{counted(counts['segments'], 'segment')} in {counted(counts['documents'], 'document')}: "
        if counts["kept"]:
            line += f"{counts['kept']} had a translation, "
        if counts["from_memory"]:
            line += f"{counts['from_memory']} from memory, "
        if learnt := [document["learning"] for document in self.documents if document.get("learning")]:
            line += f"{counted(sum(len(own['losses']) for own in learnt), 'update')}, "
        line += f"{counts['repaired']} repaired, {counts['flagged']} flagged"
        line += self._flags()
        return line + (f"; not checked between these languages: {', '.join(self.unchecked)}" if self.unchecked else "")

    def _flags(self) -> str:
        flagged = [(document, segment) for document, segment in self._segments() if segment["flags"]]
        if not flagged:
            return ""
        kinds = Counter(flag for _, segment in flagged for flag in segment["flags"])
        places = ", ".join(f"{document['file']}:{segment['line']}" for document, segment in flagged[:3])
        tally = ", ".join(f"{number} {kind}" for kind, number in kinds.items())
        return f" ({tally}) at {places}{', ...' if len(flagged) > 3 else ''}"


def check_report_name(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".json", ".html", ".htm"):
        raise DynfactError(f"--report must name a .json or .html file, not {path}")


def band_of(percent: int) -> str:
    return next(name for least, name in BANDS.items() if percent >= least)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
