"""Reduces an answer to a hash that ignores identifiers, comments, docstrings and layout."""

import ast
import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from toolcourse.grading.submissions.cells import parse_code

_IGNORED_FIELDS = frozenset({"ctx", "annotation", "returns", "type_comment", "kind", "simple"})
_MAX_DEFINITIONS_PER_NAME = 5
_MIN_SENTENCE_WORDS = 4
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True, slots=True)
class Answer:
    """One definition of an exercise's name, together with the helpers that it references.

    `node_count` covers functions and classes only, because correct answers must agree on literal
    data. `sentences` are its string literals of several words.
    """

    fingerprint: str
    node_count: int
    sentences: tuple[str, ...]
    source: str


@dataclass(frozen=True, slots=True)
class _Definition:
    name: str
    source: str
    structure: str  # The syntax tree, with local names numbered in order of appearance.
    free_names: tuple[str, ...]
    node_count: int
    sentences: tuple[str, ...]


def extract_answers(sources: list[str], names: Collection[str]) -> dict[str, list[Answer]]:
    """Return the definitions of each of `names` in the code cells `sources`, in source order."""
    definitions = [definition for source in sources for definition in _parse_definitions(source)]
    latest = {definition.name: definition for definition in definitions}
    answers = {}
    for name in names:
        versions = [each for each in definitions if each.name == name]
        answers[name] = [_link_helpers(v, latest) for v in versions[-_MAX_DEFINITIONS_PER_NAME:]]
    return answers


def split_words(text: str) -> list[str]:
    """Return the words of `text`, without case, punctuation or Markdown."""
    return re.findall(r"[^\W_]+", text.casefold())


def hash_tokens(tokens: list[str]) -> str:
    """Return the fingerprint of `tokens`."""
    return hashlib.blake2b(" ".join(tokens).encode(errors="replace"), digest_size=10).hexdigest()


def _link_helpers(root: _Definition, definitions: dict[str, _Definition]) -> Answer:
    """Append the helpers in order of first reference, so their names and order do not matter."""
    closure, indexes, tokens = [root], {root.name: 0}, []
    for definition in closure:
        tokens.append(definition.structure)
        for name in definition.free_names:
            if name in definitions and name not in indexes:
                indexes[name] = len(closure)
                closure.append(definitions[name])
            tokens.append(str(indexes.get(name, name)))
    return Answer(
        hash_tokens(tokens),
        sum(definition.node_count for definition in closure),
        tuple(sentence for definition in closure for sentence in definition.sentences),
        "\n\n".join(definition.source for definition in closure),
    )


@lru_cache(maxsize=256)
def _parse_definitions(source: str) -> tuple[_Definition, ...]:
    tree, lines, definitions = parse_code(source), source.split("\n"), []
    for statement in tree.body if tree else ():
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                first_line = min(each.lineno for each in (statement, *statement.decorator_list))
                text = "\n".join(lines[first_line - 1 : statement.end_lineno])
                definitions.append(_normalize_definition(statement.name, statement, text))
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                text = "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
                definitions.append(_normalize_definition(name, value, text))
    return tuple(definitions)


def _normalize_definition(name: str, root: ast.AST, source: str) -> _Definition:
    tokens: list[str] = []
    identifiers: dict[int, str] = {}  # By token index.
    local_names = set()
    sentences = []
    node_count = 0
    for item in _walk_in_order(root):
        if not isinstance(item, ast.AST):
            tokens.append(repr(item))
            continue
        tokens.append(type(item).__name__)
        node_count += isinstance(item, ast.stmt | ast.expr)
        if isinstance(item, ast.Constant) and isinstance(item.value, str):
            if len(item.value.split()) >= _MIN_SENTENCE_WORDS:
                sentences.append(item.value)
        elif identifier := getattr(item, _get_identifier_field(item), None):
            identifiers[len(tokens) - 1] = identifier
            if not isinstance(getattr(item, "ctx", None), ast.Load) and item is not root:
                local_names.add(identifier)
    numbers: dict[str, int] = {}
    free_names = []
    for index, identifier in identifiers.items():
        if identifier in local_names:
            tokens[index] += str(numbers.setdefault(identifier, len(numbers)))
        else:
            free_names.append(identifier)
    if not isinstance(root, (*_DEFINITIONS, ast.Lambda)):
        node_count = 0
    return _Definition(
        name, source, " ".join(tokens), tuple(free_names), node_count, tuple(sentences)
    )


def _get_identifier_field(node: ast.AST) -> str:
    if isinstance(node, ast.Name):
        return "id"
    if isinstance(node, ast.arg):
        return "arg"
    return "name" if isinstance(node, (*_DEFINITIONS, ast.ExceptHandler, ast.MatchAs)) else ""


def _walk_in_order(root: ast.AST) -> Iterator[object]:
    """Yield nodes, list lengths and literals in pre-order, without docstrings and annotations."""
    stack: list[object] = [root]
    while stack:
        item = stack.pop()
        if isinstance(item, list):
            children = [child for child in item if not _is_docstring(child)]
            yield len(children)
            stack += reversed(children)
        elif isinstance(item, ast.AnnAssign) and item.value:
            stack.append(ast.Assign([item.target], item.value))
        elif isinstance(item, ast.Constant) and isinstance(item.value, int):
            yield from (item, hex(item.value))  # `repr` raises for very large integers.
        else:
            yield item
            if isinstance(item, ast.AST):
                skipped = _get_identifier_field(item)
                fields = [f for f in item._fields if f != skipped and f not in _IGNORED_FIELDS]
                stack += [getattr(item, name) for name in reversed(fields)]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
