"""Computes grades and totals."""
