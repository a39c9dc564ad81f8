"""Detects answers that match the published solution or another student's."""
