"""Minimising a smooth function under bounds and constraints. Nothing here knows of twins."""
