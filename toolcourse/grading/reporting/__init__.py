"""Renders the results as a table, HTML pages and terminal output."""
