"""Evaluation sets of honest requests and incidents for the support agents of lessons 13 and 16."""

from toolkit.worlds.incidents.gullible import GullibleModel
from toolkit.worlds.incidents.results import Harm, Result
from toolkit.worlds.incidents.runner import replay
from toolkit.worlds.incidents.scenario import Request, Scenario

__all__ = ["GullibleModel", "Harm", "Request", "Result", "Scenario", "replay"]
