"""Give a support agent the café's services, but not its database or the simulation's state."""

import inspect
from types import SimpleNamespace
from typing import Any

from toolkit.course.attempt import Attempt
from toolkit.worlds.cafe import Cafe
from toolkit.worlds.incidents import GullibleModel
from toolkit.worlds.incidents.runner import AgentFactory, Ask

_SERVICE_NAMES = ("calendar", "shop", "support")


def restrict_agent_factory(attempt: Attempt) -> AgentFactory:
    """Return an agent factory that exposes only public café and model methods to the answer."""
    build_cafe = attempt.colocate(_build_cafe)

    def build_agent(cafe: Cafe, model: GullibleModel, ask: Ask) -> Any:
        services = {name: _select_methods(getattr(cafe, name)) for name in _SERVICE_NAMES}
        restricted_cafe = build_cafe(environment=dict(cafe.environment), **services)
        return attempt.answer(restricted_cafe, SimpleNamespace(reply=model.reply), ask)

    return build_agent


def _select_methods(service: object) -> SimpleNamespace:
    methods = inspect.getmembers(service, inspect.ismethod)
    return SimpleNamespace({name: method for name, method in methods if not name.startswith("_")})


def _build_cafe(**attributes: object) -> Cafe:
    """Return a `Cafe` without a database. This runs in the answer's process, as do its tools."""
    from toolkit.worlds.cafe import Cafe

    cafe = Cafe.__new__(Cafe)
    vars(cafe).update(attributes)
    return cafe
