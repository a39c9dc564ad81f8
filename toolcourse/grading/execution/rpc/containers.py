"""Mutable containers of which both processes hold a copy."""

from collections import Counter, OrderedDict, deque
from dataclasses import dataclass
from operator import is_not
from types import SimpleNamespace
from typing import Any

# A subclass precedes its base class.
CONTAINER_TYPES: dict[str, type] = {
    cls.__name__: cls for cls in (Counter, OrderedDict, dict, list, set, deque, SimpleNamespace)
}


def get_items(container: Any) -> list[Any]:
    """Return the elements of `container`; for a mapping, its keys followed by its values."""
    if isinstance(container, dict):
        return [*container, *container.values()]
    return get_items(vars(container)) if isinstance(container, SimpleNamespace) else [*container]


def pair_items(items: list[Any]) -> zip[tuple[Any, Any]]:
    """Return the (key, value) pairs of the `get_items` form of a mapping."""
    key_count = len(items) // 2
    return zip(items[:key_count], items[key_count:], strict=True)


@dataclass(slots=True)
class SharedContainer:
    """A container, and its items when the two copies were last synchronized."""

    container: Any
    snapshot: list[Any]
    is_original: bool

    def is_modified(self) -> bool:
        items = get_items(self.container)
        # `strict=` is redundant here, and makes the call several times slower.
        return len(items) != len(self.snapshot) or any(map(is_not, items, self.snapshot))  # noqa: B912

    def replace_items(self, items: list[Any]) -> None:
        """Replace the contents in place with `items`, which has the form of `get_items`."""
        target = self.container
        if type(target) is dict:  # The most common case.
            target.clear()
            target.update(pair_items(items))
            self.snapshot = items
            return
        if isinstance(target, SimpleNamespace):
            target = vars(target)
        target.clear()
        if isinstance(target, dict):
            for key, value in pair_items(items):  # Counter.update would count the pairs.
                target[key] = value
        elif isinstance(target, set):
            target.update(items)
        else:
            target.extend(items)
        self.snapshot = get_items(target)
