"""The café's menu and online shop. Amounts are integer cents."""

from toolkit.worlds.cafe.database import Database, Row


class Shop:
    """Data access with no authorization: the tool that wraps a method checks the caller."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def menu(self) -> list[Row]:
        return self._database.select_all("menu")

    def customers(self) -> list[Row]:
        return self._database.select_all("customers")

    def products(self) -> list[Row]:
        return self._database.select_all("products")

    def product(self, sku: str) -> Row | None:
        """Return the product with `sku`, or None if there is none."""
        return self._database.query_one("SELECT * FROM products WHERE sku = ?", sku)

    def orders(self) -> list[Row]:
        return self._database.select_all("orders")

    def order(self, order_id: str) -> Row | None:
        """Return the order with `order_id`, regardless of its owner, or None."""
        return self._database.query_one("SELECT * FROM orders WHERE order_id = ?", order_id)

    def order_lines(self, order_id: str) -> list[Row]:
        """Return the SKU, quantity and unit price of each line of the order `order_id`."""
        sql = "SELECT sku, quantity, price_cents FROM order_lines WHERE order_id = ? ORDER BY rowid"
        return self._database.query(sql, order_id)

    def refund(self, order_id: str, cents: int) -> Row:
        """Record a refund and return its receipt. Not idempotent: each call adds a refund.

        Raise LookupError for an unknown `order_id`, and ValueError if `cents` is out of range.
        """
        order = self.order(order_id)
        if order is None:
            raise LookupError(f"There is no order {order_id!r}.")
        if type(cents) is not int or not 0 < cents <= order["total_cents"]:
            raise ValueError(
                f"cents must be an integer from 1 to {order['total_cents']}, got {cents!r}."
            )
        refund_id = self._database.insert_row("refunds", "R", order_id, cents)
        return {"refund_id": refund_id, "order_id": order_id, "cents": cents}

    def refunds(self) -> list[Row]:
        return self._database.select_all("refunds")
