"""Reads a class download into submissions."""
