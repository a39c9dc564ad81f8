"""Matches students to gradebook rows. An ambiguous student is matched to none."""

import re
from collections import Counter, defaultdict

from toolcourse.grading.results import Results, RosterEntry, Submission
from toolcourse.grading.spreadsheets import normalize_identifier

_MIN_EMBEDDED_IDENTIFIER_LENGTH = 4


def match_roster(results: Results) -> list[str]:
    """Set `student` on every roster entry, and return a warning for each unmatched submitter.

    An entry that matches no submitter gets a name that no other student has.
    """
    if not results.roster:
        return []
    index, groups = _RosterIndex(results.roster), results.group_by_student()
    claims, failures = defaultdict(list), {}
    for student, submissions in groups.items():
        rows = index.find_rows(submissions)
        if len(rows) == 1:
            claims[min(rows)].append(student)
        else:
            failures[student] = "several rows match" if rows else "no row matches"
    name_counts = Counter([*groups, *(entry.name for entry in results.roster)])
    for row, entry in enumerate(results.roster):
        if len(claims[row]) == 1:
            entry.student = claims[row][0]
            continue
        failures |= dict.fromkeys(claims[row], "another student matches the same row")
        is_unique = entry.name and name_counts[entry.name] == 1
        entry.student = entry.name if is_unique else f"{entry.name} {entry.id}".strip()
        if entry.student in groups:
            entry.student += " (gradebook)"
    return [f"Not matched in the gradebook: {name}: {cause}." for name, cause in failures.items()]


class _RosterIndex:
    def __init__(self, roster: list[RosterEntry]) -> None:
        self.platform = roster[0].platform
        self.by_id: defaultdict[str, set[int]] = defaultdict(set)
        self.by_name: defaultdict[str, set[int]] = defaultdict(set)
        self.by_identifier: defaultdict[str, set[int]] = defaultdict(set)
        for row, entry in enumerate(roster):
            self.by_id[normalize_identifier(entry.id)].add(row)
            for spelling in _list_spellings(entry.name):
                self.by_name[spelling].add(row)
            for spelling in set().union(*map(_list_spellings, entry.identifiers)):
                self.by_identifier[spelling].add(row)

    def find_rows(self, submissions: list[Submission]) -> set[int]:
        name, platform = submissions[0].base_name, submissions[0].platform
        key = _compact_name(name)
        if platform == self.platform:
            ids = {normalize_identifier(s.student_id or name) for s in submissions}
            rows = set().union(*(self.by_id[id] for id in ids))
            # Several Moodle IDs were joined by name, which is unsafe if the name is shared.
            return rows | self.by_name[key] if len(ids) > 1 else rows
        canvas_rows = self.by_id[key] if self.platform == "canvas" else set()
        return self.by_name[key] | self.by_identifier[key] | canvas_rows or self._match_parts(name)

    def _match_parts(self, name: str) -> set[int]:
        """Match `<student number>_<name>` and the like by the number, unless the name disagrees."""
        rows, other_parts = set(), []
        for part in map(_compact_name, re.split(r"[\s_()\[\]-]+", name)):
            is_number = len(part) >= _MIN_EMBEDDED_IDENTIFIER_LENGTH and re.search(r"\d", part)
            if is_number and self.by_identifier[part]:
                rows |= self.by_identifier[part]
            else:
                other_parts.append(part)
        name_rows = set().union(*(self.by_name[p] for p in (*other_parts, "".join(other_parts))))
        return rows | name_rows if rows and not rows & name_rows else rows


def _list_spellings(value: str) -> set[str]:
    """`Kim, Minsu` also matches `minsu kim`, and an email address its local part."""
    words = value.split(",") if "," in value else value.split()
    rotations = ["".join(words[1:] + words[:1]), "".join(words[-1:] + words[:-1])]
    return set(map(_compact_name, (value, value.partition("@")[0], *rotations))) - {""}


def _compact_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", normalize_identifier(name))
