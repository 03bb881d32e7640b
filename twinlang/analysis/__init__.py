"""Fits, intervals and comparisons."""
