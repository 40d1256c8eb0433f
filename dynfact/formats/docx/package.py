"""The zip that a Word document is, and the relationships by which its parts are found."""

import posixpath
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from urllib.parse import unquote

from dynfact.errors import DynfactError
from dynfact.formats.document import Builder, ReadOptions
from dynfact.formats.files import decode_text
from dynfact.formats.xml import parse_xml
from dynfact.limits import MAX_FILE_BYTES

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError)


class Package:
    def __init__(self, data: bytes, options: ReadOptions) -> None:
        self.options, path = options, options.path
        if data.startswith(_COMPOUND_FILE):
            raise DynfactError(f"{path} has a password, or is in the old .doc format: save it as an open DOCX document")
        if not data.startswith(b"PK"):
            raise DynfactError(f"{path} is not a DOCX document: name its format with --format")
        try:
            self._zip = zipfile.ZipFile(BytesIO(data))
        except _DAMAGE as error:
            raise DynfactError(f"{path} is a binary file that is damaged or cut short, not a DOCX document") from error
        entries = self._zip.infolist()
        if sum(entry.file_size for entry in entries) > MAX_FILE_BYTES:
            raise DynfactError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES // 2**20} MB: split it")
        self._entries = {entry.filename.lower(): entry for entry in entries}  # names of parts ignore case
        for entry in entries:  # damage is found now, and not after all is translated
            self._read(entry)

    def options_for(self, name: str) -> ReadOptions:
        """The options for reading one part, so that an error names it."""
        return replace(self.options, path=self.options.path / name)

    def text(self, name: str) -> str:
        if name not in self._entries:
            raise DynfactError(f"{self.options.path} is not a whole DOCX document: it lacks {name}")
        return decode_text(self._read(self._entries[name]), self.options.path / name)

    def main_part(self) -> str:
        names = self.related("").get("officeDocument")
        if not names:
            raise DynfactError(f"{self.options.path} is a zip file, but not a DOCX document: _rels/.rels names none")
        return names[0]

    def related(self, name: str) -> dict[str, list[str]]:
        """The parts that a part refers to, by their kind. The package itself has the empty name."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if listing not in self._entries:
            return {}
        found: dict[str, list[str]] = {}
        for relationship in parse_xml(Builder(self.text(listing), self.options_for(listing))).elements("Relationship"):
            given = relationship.attributes
            target = posixpath.normpath(posixpath.join("/", folder, unquote(given.get("Target", ""))))
            if given.get("TargetMode") != "External":
                found.setdefault(given.get("Type", "").rpartition("/")[2], []).append(target.lstrip("/").lower())
        return {kind: sorted(names) for kind, names in found.items()}

    def with_parts(self, texts: Mapping[str, str]) -> bytes:
        """The zip with these parts replaced. Order and dates stay, so the same input gives the same bytes."""
        with zipfile.ZipFile(result := BytesIO(), "w") as archive:
            for name, entry in self._entries.items():
                content = texts[name].encode() if name in texts else self._read(entry)
                archive.writestr(zipfile.ZipInfo(entry.filename, entry.date_time), content, entry.compress_type)
        return result.getvalue()

    def _read(self, entry: zipfile.ZipInfo) -> bytes:
        """No more is unpacked than the entry declares, which only these two methods can promise."""
        place = f"{self.options.path}: the part {entry.filename!r}"
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise DynfactError(f"{place} is compressed in a way that DOCX does not allow")
        try:
            with self._zip.open(entry) as file:
                return file.read(entry.file_size + 1)
        except _DAMAGE as error:
            raise DynfactError(f"{place} is damaged or encrypted") from error
