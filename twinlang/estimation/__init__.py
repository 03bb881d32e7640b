"""Objectives and their optima."""
