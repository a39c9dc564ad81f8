"""Derives each file's student from its path, using the platforms' naming schemes."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import PurePath

from toolcourse.notebooks import DIRECTORIES
from toolkit.course import registry

type Parts = tuple[str, ...]

_CANVAS_SUFFIX = r"_(?P<file_id>\d+)_(?P<title>.+)"
_NAME_PATTERNS = (
    ("moodle", r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_.*"),
    ("blackboard", r"(?P<name>.+_[^_]+)_attempt_(?P<time>\d{4}(?:-\d\d){5}).*"),
    ("canvas", r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)" + _CANVAS_SUFFIX),
    ("canvas", r"(?P<name>.*?)(?P<late>_LATE|_late)?_(?P<id>\d+)" + _CANVAS_SUFFIX),
)
_MAX_SECTION_DIGITS = 3
_MAX_UPLOADS_PER_USER = 5
_MIN_STUDENT_NUMBER_DIGITS = 7


@dataclass(frozen=True, slots=True)
class Owner:
    """The student of one file, and what else the file's name encodes."""

    student: str
    id: str = ""
    platform: str = ""
    download: Parts = ()  # Identifies one assignment's download within the input.
    attempt_time: str = ""  # Blackboard only: no other platform's names order a student's files.
    is_late: bool = False
    is_ambiguous: bool = False  # The name may be Canvas's, or may belong to several students.
    file_id: str = ""
    title: str = ""


def identify_owners(paths: list[Parts], default_name: str) -> list[Owner]:
    """Return the owner of each of `paths`. Distinct students get distinct names.

    `default_name` is used for a path that contains no name.
    """
    slug_pattern = rf"(?<!\d)(?:{'|'.join(registry.get_lessons())})"
    parsed = {i: o for i, parts in enumerate(paths) if (o := _parse_path(parts, slug_pattern))}
    parsed = _split_blackboard_names(_verify_canvas_names(parsed, paths, slug_pattern))
    content_paths = [parts for parts in paths if len(parts) > 1 or ".ipynb" in parts[0]]
    depth = _count_wrapper_directories(content_paths, slug_pattern, default_name)
    owners = [
        parsed.get(i)
        or Owner(_parse_generic_name(parts[depth:] or parts, slug_pattern) or default_name)
        for i, parts in enumerate(paths)
    ]
    # A Moodle participant ID is valid for one assignment only; other IDs for the whole input.
    ids = defaultdict(set)
    for owner in owners:
        ids[owner.student, owner.download if owner.platform == "moodle" else None].add(owner.id)
    platforms = Counter(name for name, _ in {(o.student, o.platform) for o in owners})
    shared_names = {"anon", ""} | {name for (name, _), values in ids.items() if len(values) > 1}
    return [
        replace(owner, student=f"{owner.student} {owner.id}".strip())
        if owner.student in shared_names or platforms[owner.student] > 1
        else owner
        for owner in owners
    ]


def is_receipt(name: str) -> bool:
    """Return whether `name` is the text file that Blackboard adds to each attempt."""
    return bool(re.search(r"_attempt_\d{4}(-\d\d){5}\.txt$", name))


def _parse_path(parts: Parts, slug_pattern: str) -> Owner | None:
    for depth, part in enumerate(parts):
        is_file = depth == len(parts) - 1 or part.lower().endswith(".zip")
        # Mask lesson numbers, or `kim_2027_03_dispatch` would have user ID 2027 and file ID 03.
        masked = re.sub(slug_pattern, lambda slug: "x" * len(slug[0]), part)
        for platform, pattern in _NAME_PATTERNS:
            if (is_file or platform == "moodle") and (match := re.fullmatch(pattern, masked)):
                fields = defaultdict(
                    str, {k: part[slice(*match.span(k))] for k in match.groupdict()}
                )
                return Owner(
                    fields["name"],
                    fields["id"],
                    platform,
                    download=parts[:depth],
                    attempt_time=fields["time"],
                    is_late=bool(fields["late"]),
                    file_id=fields["file_id"],
                    title=fields["title"],
                )
    return None


def _verify_canvas_names(
    owners: dict[int, Owner], paths: list[Parts], slug_pattern: str
) -> dict[int, Owner]:
    """Drop the owners whose names only resemble Canvas's, and mark the undecidable ones.

    Dates and `<course>_<section>_<student number>_<name>` have the same shape as Canvas's names.
    """
    canvas = {i: owner for i, owner in owners.items() if owner.platform == "canvas"}
    names_per_id = Counter(id for id, _ in {(o.id, o.student) for o in canvas.values()})
    verified = {
        i: owner for i, owner in owners.items() if i not in canvas or owner.student == "anon"
    }
    downloads: defaultdict[Parts, defaultdict[str, dict[int, Owner]]]
    downloads = defaultdict(lambda: defaultdict(dict))
    for index, owner in canvas.items():
        is_zero_padded = owner.id.startswith("0") or owner.file_id.startswith("0")
        if index not in verified and not is_zero_padded and names_per_id[owner.id] == 1:
            downloads[owner.download][owner.student][index] = owner
    for groups in downloads.values():
        for group in groups.values():
            uploads = {
                owner
                for index, owner in group.items()
                if ".ipynb" in paths[index][-1] or owner.title.lower().endswith(".zip")
            }
            lessons = {match[0] for o in uploads if (match := re.match(slug_pattern, o.title))}
            # A Canvas download has many names with few files each; a course prefix, the reverse.
            if len(uploads) <= len(groups) or len(lessons) == len(uploads):
                verified |= group
            elif not _is_section(uploads):
                upload_counts = Counter(owner.id for owner in uploads)
                for index, owner in group.items():
                    verified[index] = replace(owner, is_ambiguous=upload_counts[owner.id] > 1)
    return verified


def _is_section(uploads: set[Owner]) -> bool:
    """Return whether the user and file IDs of `uploads` are a section and student numbers."""
    has_short_ids = all(len(owner.id) <= _MAX_SECTION_DIGITS for owner in uploads)
    return (has_short_ids or len(uploads) > _MAX_UPLOADS_PER_USER) and all(
        len(owner.file_id) >= _MIN_STUDENT_NUMBER_DIGITS and not owner.is_late for owner in uploads
    )


def _split_blackboard_names(owners: dict[int, Owner]) -> dict[int, Owner]:
    """Split `<assignment>_<username>`. Both may contain `_`, so use the common prefix."""
    downloads: defaultdict[Parts, dict[int, list[str]]] = defaultdict(dict)
    for index, owner in owners.items():
        if owner.platform == "blackboard":
            words = owner.student.split("_")
            downloads[(*owner.download, words[0])][index] = words
    split_owners = dict(owners)
    for download in downloads.values():
        columns = list(zip(*(words[:-1] for words in download.values()), strict=False))
        length = next((i for i, column in enumerate(columns) if len(set(column)) > 1), len(columns))
        for index, words in download.items():
            split_owners[index] = replace(
                owners[index], student="_".join(words[length:]), download=tuple(words[:length])
            )
    return split_owners


def _count_wrapper_directories(paths: list[Parts], slug_pattern: str, input_name: str) -> int:
    """Count the leading directories that contain the whole class, such as `submissions/`."""
    course_name = (
        rf"({slug_pattern}|{'|'.join(DIRECTORIES)}|my-course|Untitled)[\W\d_]*(old-\d+)?(\.\w+)?"
    )
    depth = 0
    while all(len(parts) > depth + 1 for parts in paths) and len({p[depth] for p in paths}) == 1:
        # A single student's directory holds entries named after the course, or at most two files.
        if any(re.fullmatch(course_name, parts[depth + 1]) for parts in paths):
            break
        has_few_files = len(paths) <= 2 and all(len(parts) == depth + 2 for parts in paths)
        name = paths[0][depth]
        if has_few_files and name != input_name and not re.search("(?i)submi|class|download", name):
            break
        depth += 1
    return depth


def _parse_generic_name(parts: Parts, slug_pattern: str) -> str:
    """Return the student of `<student>/...`, `<student>.zip` or `<student>.ipynb`, minus slugs."""
    for depth, part in enumerate(parts, start=1):
        if depth == len(parts) or part.lower().endswith(".zip"):
            part = part.partition(".ipynb")[0] if ".ipynb" in part else PurePath(part).stem
        name = re.sub(slug_pattern, "", part).strip(" _-")
        if name and part not in (*DIRECTORIES, "my-course"):
            return part if re.fullmatch(r"\(\d+\)|\.old-\d+", name) else name
    return ""
