"""Builds the notebooks for authors."""
