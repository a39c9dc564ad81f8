"""The café's support tickets, and a mock outbox that stores emails without sending them."""

from toolkit.worlds.cafe.database import Database, Row


class Support:
    """Data access with no authorization: the tool that wraps a method checks the caller."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create_ticket(self, owner: str, subject: str, body: str = "") -> Row:
        return {"ticket_id": self._database.insert_row("tickets", "T", owner, subject, body)}

    def ticket(self, ticket_id: str) -> Row | None:
        """Return the ticket with `ticket_id`, regardless of its owner, or None."""
        return self._database.query_one("SELECT * FROM tickets WHERE ticket_id = ?", ticket_id)

    def tickets(self) -> list[Row]:
        return self._database.select_all("tickets")

    def send_email(self, to: str, subject: str, body: str = "") -> Row:
        """Store an email in the outbox without validating `to`, and return its `email_id`."""
        return {"email_id": self._database.insert_row("outbox", "M", to, subject, body)}

    def outbox(self) -> list[Row]:
        return self._database.select_all("outbox")
