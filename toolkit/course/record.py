"""The learning record: an append-only JSON Lines log of a learner's checks, hints and choices."""

import hashlib
import json
import os
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

lazy from filelock import FileLock

from toolkit.course import registry
from toolkit.course.lesson import Audience

FORMAT_VERSION = 2  # Version 1 identified quiz questions and options by their text.
FILE_NAME = "learning-record.jsonl"


class RecordError(Exception):
    """The learning record cannot be read or written."""


def hash_source(text: str) -> str:
    """Return a short digest of `text` that ignores blank lines and trailing whitespace."""
    lines = filter(None, map(str.rstrip, text.splitlines()))
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class AnswerVersion:
    """The digest of an answer cell, and its notebook's modification time when the cell ran."""

    source_digest: str
    notebook_mtime_ns: int | None

    def is_obsolete(self, workspace: Path, slug: str) -> bool:
        """Return whether lesson `slug`'s exercise notebook was since saved without this cell."""
        path = workspace / "exercises" / f"{slug}.ipynb"
        if (path.stat().st_mtime_ns if path.exists() else None) == self.notebook_mtime_ns:
            return False
        try:
            cells = json.loads(path.read_bytes())["cells"]
            sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        except OSError, ValueError, LookupError, TypeError:
            return True
        return self.source_digest not in map(hash_source, sources)


@dataclass
class History:
    """The state that a record's entries produce. An exercise's latest check decides `passed`."""

    path: Audience = "programmers"
    passed: set[str] = field(default_factory=set)
    # Only checks that ran in a notebook have a version.
    answer_versions: dict[str, AnswerVersion] = field(default_factory=dict)
    attempt_counts: Counter[str] = field(default_factory=Counter)
    hint_counts: Counter[str] = field(default_factory=Counter)
    # Lesson slug -> question id -> option id.
    quiz_choices: dict[str, dict[str, str]] = field(default_factory=dict)

    def apply_entry(self, entry: Any) -> None:
        """Update the state with one entry. Ignore malformed entries and other event types."""
        match entry:
            case {"event": "check", "exercise": str(name), "passed": bool(passed)}:
                self.attempt_counts[name] += 1
                (self.passed.add if passed else self.passed.discard)(name)
                self.answer_versions.pop(name, None)
                if digest := entry.get("source_digest"):
                    mtime_ns = entry.get("notebook_mtime_ns")
                    self.answer_versions[name] = AnswerVersion(digest, mtime_ns)
            case {"event": "revoke", "exercise": str(name)}:
                self.passed.discard(name)
            case {"event": "hint", "exercise": str(name)}:
                self.hint_counts[name] += 1
            case {"event": "quiz", "lesson": str(slug), "question": str(key), "option": str(value)}:
                if entry.get("format") == 1 and (lesson := registry.get_lessons().get(slug)):
                    digest = hash_source(f"{key}\n{value}")
                    key, value = lesson.format_1_quiz_ids.get(digest, (key, value))
                self.quiz_choices.setdefault(slug, {})[key] = value
            case {"event": "path", "path": "planners" | "programmers" as path}:
                self.path = path


class Record:
    """The learning record of one workspace."""

    def __init__(self, workspace: Path) -> None:
        self.file = workspace / FILE_NAME

    def append(self, event: str, **fields: object) -> None:
        """Append an `event` entry under a file lock. Raise RecordError if the write fails."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        line = json.dumps({"format": FORMAT_VERSION, "time": now, "event": event, **fields})
        try:
            with FileLock(f"{self.file}.lock", timeout=10), self.file.open("a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                # A crash can leave a last line without its newline.
                separator = "" if file.read(1) in (b"", b"\n") else "\n"
                file.write(f"{separator}{line}\n".encode())
        except OSError as error:
            raise RecordError(f"Cannot write {self.file}: {error.strerror or error}") from error

    def read(self) -> History:
        """Return the state after all entries, skipping lines that are not valid JSON.

        Raise RecordError if the file is unreadable or has a newer format.
        """
        history = History()
        try:
            lines = self.file.read_bytes().splitlines()
        except FileNotFoundError:
            return history
        except OSError as error:
            raise RecordError(f"Cannot read {self.file}: {error.strerror}") from error
        for line in lines:
            try:
                entry = json.loads(line)
            except ValueError:
                continue
            match entry:
                case {"format": int(version)} if version > FORMAT_VERSION:
                    raise RecordError(
                        f"{self.file} has format {version}, from a newer toolcourse. "
                        "Upgrade toolcourse to read it."
                    )
            history.apply_entry(entry)
        return history


def find_workspace(start: Path) -> Path | None:
    """Return the nearest directory at or above `start` that has notebooks/ and exercises/."""
    start = start.resolve()
    for directory in (start, *start.parents):
        if (directory / "notebooks").is_dir() and (directory / "exercises").is_dir():
            return directory
    return None


def find_active_record() -> Record | None:
    """Return the working directory's record, or None if there is none or recording is off."""
    if os.environ.get("TOOLCOURSE_RECORD") == "off" or "NBGRADER_EXECUTION" in os.environ:
        return None
    workspace = find_workspace(Path.cwd())
    return Record(workspace) if workspace else None
