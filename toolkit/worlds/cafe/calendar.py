"""The café's calendar. The current time is a constant, so that outputs are reproducible."""

import datetime as dt

from toolkit.worlds.cafe.database import Database, Row

NOW = dt.datetime(2026, 8, 1, 9, 0)
TODAY = NOW.date()


class Calendar:
    def __init__(self, database: Database) -> None:
        self._database = database

    def register_event(self, date: str | dt.date, time: str | dt.time, title: str) -> Row:
        """Add an event at `date` (`2026-08-02`) and `time` (`15:00`), unless one starts then.

        Return `{"status": "registered", "event_id": ...}` or `{"status": "clash", "with": title}`.
        Raise ValueError if `date` or `time` is not ISO 8601, or `time` has a time zone.
        """
        try:
            # Values are normalized, so that 15:00 and 15:00:00 conflict.
            iso_date = dt.date.fromisoformat(str(date)).isoformat()
            start = dt.time.fromisoformat(str(time))
        except ValueError:
            raise ValueError(
                f"date and time must be like 2026-08-02 and 15:00, got {date!r} and {time!r}."
            ) from None
        if start.tzinfo is not None:
            raise ValueError(f"time must be local, with no time zone, got {time!r}.")
        slot = iso_date, f"{start:%H:%M}"
        with self._database.transaction():
            conflict = self._database.query_one(
                "SELECT * FROM events WHERE date = ? AND time = ?", *slot
            )
            if conflict:
                return {"status": "clash", "with": conflict["title"]}
            event_id = self._database.insert_row("events", "E", *slot, title)
        return {"status": "registered", "event_id": event_id}

    def events(self, date: str | dt.date | None = None) -> list[Row]:
        """Return the events on `date`, or all events if it is None, in chronological order."""
        events = self._database.query("SELECT * FROM events ORDER BY date, time")
        return [event for event in events if date is None or event["date"] == str(date)]
