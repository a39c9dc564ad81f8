"""A correct answer that tests of the check engine share."""


def can_supply(sku, quantity, stock):
    if sku not in stock:
        return {"status": "not_found"}
    return {"status": "ok", "value": {"in_stock": stock[sku], "enough": stock[sku] >= quantity}}
