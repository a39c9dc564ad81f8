"""The `Cafe` facade over the calendar, shop and support services."""

from pathlib import Path
from typing import Any

from toolkit import Tool
from toolkit.worlds.cafe.calendar import NOW, TODAY, Calendar
from toolkit.worlds.cafe.database import Database
from toolkit.worlds.cafe.environment import ENVIRONMENT
from toolkit.worlds.cafe.shop import Shop
from toolkit.worlds.cafe.support import Support
from toolkit.worlds.cafe.tools import build_calendar_tools, build_shop_tools, build_support_tools


class Cafe:
    """A seeded café, in memory or persisted in the SQLite file at `path`."""

    now = NOW
    today = TODAY

    def __init__(self, path: str | Path = ":memory:") -> None:
        self.database = Database(path)
        self.calendar = Calendar(self.database)
        self.shop = Shop(self.database)
        self.support = Support(self.database)
        self.environment = dict(ENVIRONMENT)

    def tools(self, *names: str) -> list[Tool[..., Any]]:
        """Return the predefined tools in `names`, or all of them, bound to this café.

        Raise ValueError for an unknown name.
        """
        all_tools = (
            build_calendar_tools(self.calendar)
            + build_shop_tools(self.shop)
            + build_support_tools(self.support)
        )
        by_name = {tool.spec.name: tool for tool in all_tools}
        for name in names:
            if name not in by_name:
                raise ValueError(f"The café has no tool {name!r}. It has {', '.join(by_name)}.")
        return [by_name[name] for name in names or by_name]

    def close(self) -> None:
        """Close the database connection. Windows cannot delete an open file."""
        self.database.close()

    def __repr__(self) -> str:
        return f"Cafe(today={self.today})"
