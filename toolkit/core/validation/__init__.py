"""Generates tool specs and validates arguments against them."""
