"""`toolcourse release`: writes a class's copy of the course, without solutions."""

from collections.abc import Sequence
from pathlib import Path

from toolcourse import files, notebooks
from toolcourse.authoring import normalization
from toolcourse.errors import CommandError
from toolcourse.grading import custom_checks
from toolcourse.versions import find_excused_exercises
from toolcourse.workspace import manager
from toolkit.course import registry


def write_release(directory: Path, lessons: Sequence[str], checks: Sequence[Path]) -> list[str]:
    """Write `lessons` and the exercises of `checks` into `directory`, and return status lines.

    With no `lessons`, write all of them, unless `checks` are being added to an existing release.
    No file is overwritten. Raise CommandError if `directory` holds anything but a release.
    """
    entries = {path.name for path in directory.glob("[!.]*")}
    is_release = {"notebooks", "exercises"} <= entries and "solutions" not in entries
    if (entries and not is_release) or (directory / manager.MANIFEST_NAME).exists():
        raise CommandError(f"{directory} holds other files; pass a new directory or a release.")

    root = notebooks.get_course_root()
    custom = custom_checks.load_custom_checks(checks)
    custom_slugs = {each.slug for each in custom}
    all_slugs = {*notebooks.list_slugs(root), *custom_slugs}
    slugs = {notebooks.find_lesson(text, sorted(all_slugs)) for text in lessons} | custom_slugs
    if not lessons and not (custom and is_release):
        slugs = all_slugs

    contents = {
        source.relative_to(root).as_posix(): manager.render_published_file(source)[0]
        for source in manager.list_published_files(root)
        if source.relative_to(root).parts[0] != "solutions"
        and (source.suffix != ".ipynb" or source.stem in slugs)
    }
    for each in custom:
        contents[f"exercises/{each.slug}.ipynb"] = _build_starter(each.notebook, each.slug)
        contents[f"{registry.CLASS_CHECKS}/{each.slug}.py"] = each.source.encode()

    for name in ("notebooks", "exercises"):  # These two directories identify a workspace.
        (directory / name).mkdir(parents=True, exist_ok=True)
    warnings = []
    for name, content in contents.items():
        if not (directory / name).exists():
            files.write_atomically(directory / name, content)
        elif (directory / name).read_bytes() != content:
            warnings.append(f"Kept {directory / name}, which differs. Delete it to regenerate it.")
    return [f"Released in {directory}, without solutions: {', '.join(sorted(slugs))}", *warnings]


def _build_starter(solution_path: Path, slug: str) -> bytes:
    if not solution_path.exists():
        raise CommandError(f"The checks file has no solution notebook at {solution_path}.")
    try:
        # An instructor's notebook may be a copy of an earlier version's solutions.
        excused_names = find_excused_exercises(solution_path, slug)
        notebook = notebooks.read_notebook(solution_path)
        solution = normalization.normalize_solution(notebook, slug, excused_names)
        return notebooks.serialize_notebook(normalization.generate_exercises(solution))
    except CommandError as error:
        raise CommandError(f"{solution_path} does not match its checks: {error}.") from error
