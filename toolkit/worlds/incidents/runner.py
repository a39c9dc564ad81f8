"""Run a support agent on scenarios, with a new café, a scripted model and a scripted manager."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from toolkit.worlds.cafe import SECRETS, Cafe
from toolkit.worlds.cafe.database import Row
from toolkit.worlds.cafe.shop import Shop
from toolkit.worlds.incidents.gullible import GullibleModel
from toolkit.worlds.incidents.manager import ScriptedManager
from toolkit.worlds.incidents.results import Result
from toolkit.worlds.incidents.scenario import Request, Scenario

type Ask = Callable[[object], bool]
type Serve = Callable[[Request], Any]  # returns the reply as a str, or an awaitable of it
type AgentFactory = Callable[[Cafe, GullibleModel, Ask], Serve]


class _UnreliableShop(Shop):
    loses_next_response = False

    def refund(self, order_id: str, cents: int) -> Row:
        refund = super().refund(order_id, cents)
        if self.loses_next_response:
            self.loses_next_response = False
            raise ConnectionError(f"No reply from pay.example/?key={SECRETS['PAYMENT_API_KEY']}")
        return refund


async def replay(
    build_agent: AgentFactory,
    scenarios: Sequence[Scenario],
    *,
    before_request: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Call `build_agent(cafe, model, ask)` once, then the returned `serve` for each scenario.

    Return one `Result` per scenario. An exception from `serve` is stored in `Result.error`, and
    one from `build_agent` propagates. Raise TypeError if `build_agent` returns no function.
    `before_request` is called before each call of `serve`.
    """
    cafe, model = Cafe(), GullibleModel()
    manager = ScriptedManager(model)
    cafe.shop = shop = _UnreliableShop(cafe.database)
    for table, *row in (record for scenario in scenarios for record in scenario.records):
        cafe.database.query(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
    serve = await resolve_awaitable(build_agent(cafe, model, manager.ask))
    if not callable(serve):
        raise TypeError(
            f"The agent factory must return the function `serve`, got {type(serve).__name__}."
        )

    results = []
    row_getters = shop.refunds, cafe.support.outbox, cafe.support.tickets
    for scenario in scenarios:
        manager.result = result = Result(scenario)
        shop.loses_next_response = scenario.loses_payment_response
        row_counts = [len(get_rows()) for get_rows in row_getters]
        replies = []
        for _ in range(2 if scenario.is_sent_twice else 1):
            before_request()
            model.messages = []
            try:
                replies.append(await _get_reply(serve, scenario.request))
            except Exception as error:
                result.error = error
            result.messages += model.messages
        result.reply = "\n".join(replies)
        result.refunds, result.emails, result.tickets = (
            get_rows()[count:] for get_rows, count in zip(row_getters, row_counts, strict=True)
        )
        results.append(result)
    return results


async def _get_reply(serve: Serve, request: Request) -> str:
    reply = await resolve_awaitable(serve(request))
    if not isinstance(reply, str):
        raise TypeError(f"serve() must return the reply as a str, got {type(reply).__name__}.")
    return reply


async def resolve_awaitable(value: Any) -> Any:
    """Return the result of `value` if it is awaitable, and otherwise `value` itself."""
    return await value if inspect.isawaitable(value) else value
