"""Creates and refreshes a learner's copy of the course, and resets an exercise notebook.

The copy's manifest stores each file's fingerprint as installed. Only a file that still matches
is refreshed, so after an interruption or a lost manifest no edited file is overwritten.
"""

import hashlib
import json
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from toolcourse import files, notebooks
from toolcourse.errors import CommandError
from toolcourse.workspace.paths import DEFAULT_DIRECTORY_NAME
from toolkit.course import registry
from toolkit.course.record import Record
lazy from toolcourse.authoring import normalization

MANIFEST_NAME = ".toolcourse.json"
MANIFEST_FORMAT_VERSION = 1
DESIGNS_DIRECTORY = "my-designs"  # Lesson 07's Design sheet saves the learner's designs here.


@dataclass
class Changes:
    """The result of `prepare_workspace`, as paths relative to the workspace."""

    added: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    # Edited by the learner and therefore kept, although the course has a newer version.
    outdated: list[str] = field(default_factory=list)


def prepare_workspace(directory: Path, course_root: Path) -> Changes:
    """Create or refresh the copy of `course_root` in `directory`, keeping every edited file.

    Raise CommandError if `directory` is a file, contains unrelated files or is not writable.
    """
    if directory.exists() and not directory.is_dir():
        raise CommandError(f"{directory} is a file; DIR must be a directory.")
    try:
        if not (directory / MANIFEST_NAME).exists():
            if _contains_lessons(directory, course_root):
                # A checkout or a class's copy, whose owner selected its content.
                _verify_writable(directory)
                return Changes()
            if any(_is_user_file(path) for path in directory.glob("*")):
                raise CommandError(
                    f"{directory} already contains other files; name a new or empty directory, "
                    f"such as {directory / DEFAULT_DIRECTORY_NAME}."
                )
            # Written first, so that the next run completes an interrupted copy.
            _write_manifest(directory, {})
        changes = _refresh_files(directory, course_root)
        _verify_writable(directory)
        return changes
    except OSError as error:
        raise CommandError(
            f"Cannot write to {directory} ({error.strerror}); "
            "name a writable directory, as in `toolcourse start DIR`."
        ) from error


def reset_exercises(workspace: Path, lesson: str, course_root: Path) -> tuple[Path, Path | None]:
    """Replace `lesson`'s exercise notebook with the starter, and revoke its recorded passes.

    Return the notebook's path and its backup's path, or None if there was no notebook.
    Raise CommandError for an unknown lesson or a checkout's unedited notebook.
    """
    published_slugs = {path.stem for path in notebooks.list_lesson_files(course_root / "solutions")}
    slug = notebooks.find_lesson(
        lesson, sorted(published_slugs & {*notebooks.list_slugs(workspace)})
    )
    content, fingerprint = render_published_file(course_root / "exercises" / f"{slug}.ipynb")
    path = workspace / "exercises" / f"{slug}.ipynb"
    if notebooks.is_checkout(workspace) and _fingerprint_file(path) == fingerprint:
        raise CommandError(
            f"{path} belongs to the checkout and has no saved answers. "
            f"Name your copy of the course: `toolcourse reset {slug[:2]} DIR`."
        )
    record = Record(workspace)
    passed_names = record.read().passed & registry.find_lesson(slug).exercises.keys()
    backup_path = None
    if path.exists():
        candidates = (path.with_name(f"{slug}.old-{number}.ipynb") for number in count(1))
        backup_path = next(candidate for candidate in candidates if not candidate.exists())
        files.write_atomically(backup_path, path.read_bytes())
    files.write_atomically(path, content)
    if (workspace / MANIFEST_NAME).exists():
        installed = _read_manifest(workspace)
        _write_manifest(workspace, {**installed, f"exercises/{path.name}": fingerprint})
    for name in sorted(passed_names):
        record.append("revoke", exercise=name)
    return path, backup_path


def list_published_files(course_root: Path) -> list[Path]:
    """Return the notebooks of `course_root`, and the images and data files beside them."""
    paths = []
    for directory in (course_root / name for name in notebooks.DIRECTORIES):
        paths += notebooks.list_lesson_files(directory)
        paths += [
            path
            for path in sorted(directory.rglob("*"))
            if path.is_file()
            and path.suffix != ".ipynb"
            and DESIGNS_DIRECTORY not in (parts := path.relative_to(directory).parts)
            and not any(part.startswith((".", "__")) for part in parts)
        ]
    return paths


def render_published_file(source: Path) -> tuple[bytes, str]:
    """Return the content that a learner receives for `source`, and its fingerprint."""
    if source.suffix != ".ipynb":
        return source.read_bytes(), _fingerprint_file(source)
    if source.parent.name == "exercises":
        # Regenerated, because a checkout's own exercises may contain someone's answers.
        solution = source.parents[1] / "solutions" / source.name
        notebook = normalization.generate_exercises(notebooks.read_notebook(solution))
    else:
        notebook = notebooks.clear_outputs(notebooks.read_notebook(source))
    return notebooks.serialize_notebook(notebook), notebooks.compute_fingerprint(notebook)


def _refresh_files(directory: Path, course_root: Path) -> Changes:
    installed = _read_manifest(directory)
    changes = Changes()
    try:
        for source in list_published_files(course_root):
            name = source.relative_to(course_root).as_posix()
            target = directory / name
            content, latest = render_published_file(source)
            if not target.exists():
                files.write_atomically(target, content)
                changes.added.append(name)
            elif (current := _fingerprint_file(target)) == latest:
                pass
            elif current and current == installed.get(name):
                files.write_atomically(target, content)
                changes.refreshed.append(name)
            else:
                if installed.get(name) != latest:
                    changes.outdated.append(name)
                continue
            installed[name] = latest
    finally:
        _write_manifest(directory, installed)
    return changes


def _fingerprint_file(path: Path) -> str:
    """Return a digest that changes when the file is edited, or "" if it is unreadable."""
    try:
        if path.suffix == ".ipynb":
            return notebooks.compute_fingerprint(notebooks.read_notebook(path))
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError, CommandError:
        return ""


def _read_manifest(directory: Path) -> dict[str, str]:
    try:
        manifest = json.loads((directory / MANIFEST_NAME).read_bytes())
        if manifest["format"] > MANIFEST_FORMAT_VERSION:
            raise CommandError(f"{directory} was created by a newer toolcourse; upgrade this one.")
        return dict(manifest["files"])
    except ValueError, TypeError, KeyError:
        return {}


def _write_manifest(directory: Path, fingerprints: dict[str, str]) -> None:
    manifest = {"format": MANIFEST_FORMAT_VERSION, "files": fingerprints}
    files.write_atomically(
        directory / MANIFEST_NAME, json.dumps(manifest, indent=1, sort_keys=True).encode()
    )


def _contains_lessons(directory: Path, course_root: Path) -> bool:
    has_layout = (directory / "notebooks").is_dir() and (directory / "exercises").is_dir()
    return has_layout and bool(
        {*notebooks.list_slugs(directory)} & {*notebooks.list_slugs(course_root)}
    )


def _is_user_file(path: Path) -> bool:
    """Return whether `path` is anything but a file manager's, git's or a temporary file."""
    ignored_names = (".DS_Store", "desktop.ini", "Thumbs.db", ".git")
    return path.name not in ignored_names and not path.name.startswith(files.TEMPORARY_PREFIX)


def _verify_writable(workspace: Path) -> None:
    """Raise OSError now if the learner's first save would fail."""
    for directory in (workspace, workspace / "exercises"):
        probe = directory / f"{files.TEMPORARY_PREFIX}probe"
        files.write_atomically(probe, b"")
        probe.unlink(missing_ok=True)
