"""Registry of model-written test answers. Each module in answers/ adds those of one lesson."""

from collections import defaultdict

CORRECT = defaultdict(list)
INCORRECT = defaultdict(list)
HARDCODED = defaultdict(list)


def add_correct(name):
    """Return a function that registers a correct answer to the exercise `name`."""
    return CORRECT[name].append


def add_incorrect(name, feedback_id):
    """Return a function that registers an answer that must fail a fixed case with `feedback_id`."""
    return lambda answer: INCORRECT[name].append((answer, feedback_id))


def add_hardcoded(name):
    """Return a function that registers a lookup table or a copy of the visible examples."""
    return HARDCODED[name].append
