"""Lists the files of a directory or zip, including nested zips, and rejects unsafe archives."""

import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from toolcourse.errors import CommandError
from toolcourse.grading.decoding import ZIP_ENCODINGS, detect_encoding
from toolcourse.grading.execution.limits import MB
from toolkit.core import truncate_text

MAX_FILE_COUNT = 100_000
MAX_TOTAL_BYTES = 4096 * MB  # Uncompressed, summed over all zips of one download.
MAX_NOTEBOOK_BYTES = 50 * MB
MAX_ZIP_DEPTH = 4
REPLACEMENT_CHARACTER = "\ufffd"  # Replaces the bytes of a name that cannot be decoded.

_UTF8_FLAG = 0x800
_SYSTEM_FILE = re.compile(
    r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|learning-record\.jsonl.*|class_checks"
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True, slots=True)
class InputFile:
    """One file of the input. `path` is set for a possible notebook; `error` if it is unreadable."""

    parts: tuple[str, ...]
    path: Path | None = None
    error: str = ""

    @property
    def name(self) -> str:
        """The file's path relative to the input."""
        return "/".join(self.parts)

    @property
    def is_system_file(self) -> bool:
        """Whether the operating system, an editor or toolcourse generated the file."""
        return any(_SYSTEM_FILE.fullmatch(part) for part in self.parts)


def list_input_files(
    source: Path, temporary_directory: Path, excluded_directory: Path | None = None
) -> list[InputFile]:
    """Return the files in `source`, a directory, zip or notebook.

    Zipped notebooks are extracted into `temporary_directory` under generated names. Raise
    CommandError if `source` is a corrupt zip or exceeds a limit.
    """
    scanner = _Scanner(temporary_directory, excluded_directory and excluded_directory.resolve())
    if source.is_dir():
        return list(scanner.scan_directory(source, ()))
    if source.suffix.lower() != ".zip":
        return list(scanner.scan_file(source, (_normalize_name(source.name),), 0))
    try:
        return list(scanner.scan_archive(source, (), 1))
    except (CommandError, *_ZIP_ERRORS) as error:
        raise CommandError(f"{source} cannot be extracted: {error}.") from error


def _may_be_notebook(name: str) -> bool:
    # Browsers and editors append a suffix or drop `.ipynb`.
    return ".ipynb" in name.lower() or Path(name).suffix.lower() in ("", ".json")


@dataclass
class _Scanner:
    temporary_directory: Path
    excluded_directory: Path | None
    file_count: int = 0
    byte_count: int = 0
    extracted_count: int = 0

    def enforce_limits(self, file_count: int, byte_count: int = 0) -> None:
        if self.file_count + file_count > MAX_FILE_COUNT:
            raise CommandError(f"the input exceeds the limit of {MAX_FILE_COUNT:,} files")
        if self.byte_count + byte_count > MAX_TOTAL_BYTES:
            raise CommandError(f"the input exceeds the limit of {MAX_TOTAL_BYTES // MB:,} MB")
        self.file_count += file_count
        self.byte_count += byte_count

    def scan_directory(self, directory: Path, parts: tuple[str, ...]) -> Iterator[InputFile]:
        for path in sorted(directory.iterdir()):
            self.enforce_limits(1)
            file = InputFile((*parts, _normalize_name(path.name)))
            if file.is_system_file:
                yield file
            elif path.is_symlink():
                yield InputFile(file.parts, error="It is a symbolic link, which is not followed.")
            elif not os.access(path, os.R_OK):
                yield InputFile(file.parts, error="Read permission is denied.")
            elif path.is_file():
                yield from self.scan_file(path, file.parts, 0)
            elif not path.is_dir():
                yield file
            elif path.resolve() != self.excluded_directory:
                yield from self.scan_directory(path, file.parts)

    def scan_file(self, path: Path, parts: tuple[str, ...], depth: int) -> Iterator[InputFile]:
        if not parts[-1].lower().endswith(".zip"):
            yield InputFile(parts, path if _may_be_notebook(parts[-1]) else None)
            return
        try:
            yield from list(self.scan_archive(path, parts, depth + 1)) or [InputFile(parts)]
        except (CommandError, *_ZIP_ERRORS) as error:
            # One student's corrupt zip must not abort the run.
            yield _describe_extraction_error(parts, error)

    def scan_archive(self, path: Path, parts: tuple[str, ...], depth: int) -> Iterator[InputFile]:
        if depth > MAX_ZIP_DEPTH:
            raise CommandError(f"zips are nested more than {MAX_ZIP_DEPTH} levels deep")
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            self.enforce_limits(len(members), sum(member.file_size for member in members))
            entries = zip(
                map(_split_entry_name, _decode_entry_names(members)), members, strict=True
            )
            for entry_parts, member in sorted(entries, key=lambda entry: entry[0]):
                file = InputFile((*parts, *entry_parts))
                is_zip = entry_parts[-1].lower().endswith(".zip")
                if file.is_system_file or not (is_zip or _may_be_notebook(entry_parts[-1])):
                    yield file
                    continue
                self.extracted_count += 1
                target = self.temporary_directory / str(self.extracted_count)
                # One byte over the limit is enough for `read_cells` to reject a notebook.
                remaining = member.file_size if is_zip else MAX_NOTEBOOK_BYTES + 1
                try:
                    with archive.open(member) as reader, target.open("wb") as writer:
                        while remaining > 0 and (block := reader.read(min(remaining, MB))):
                            remaining -= writer.write(block)
                except _ZIP_ERRORS as error:
                    yield _describe_extraction_error(file.parts, error)
                else:
                    yield from self.scan_file(target, file.parts, depth)


def _describe_extraction_error(parts: tuple[str, ...], error: Exception) -> InputFile:
    return InputFile(parts, error=truncate_text(f"It cannot be extracted: {error}."))


def _decode_entry_names(members: list[zipfile.ZipInfo]) -> list[str]:
    """Decode names without the UTF-8 flag, which `zipfile` has read as CP437.

    macOS writes them in UTF-8 and Windows in its OEM code page. If the encoding is ambiguous,
    the non-ASCII bytes become replacement characters.
    """
    raw_names = {
        member: member.orig_filename.encode("cp437")
        for member in members
        if not member.flag_bits & _UTF8_FLAG
    }
    try:
        encoding = detect_encoding(b"\n".join(raw_names.values()), ZIP_ENCODINGS)
    except UnicodeError:
        encoding = "ascii"
    return [
        raw_names[m].decode(encoding, "replace") if m in raw_names else m.filename for m in members
    ]


def _split_entry_name(name: str) -> tuple[str, ...]:
    parts = tuple(_normalize_name(p) for p in re.split(r"[/\\]", name) if p not in ("", "."))
    if not parts or ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", name):
        raise CommandError(f"the entry {name!r} points outside the archive")
    return parts


def _normalize_name(name: str) -> str:
    """Convert to NFC: macOS stores names in NFD, which would match no gradebook row."""
    name = re.sub("[\ud800-\udfff]", REPLACEMENT_CHARACTER, name)
    return truncate_text(unicodedata.normalize("NFC", name))
