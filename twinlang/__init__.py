"""A language and compiler for twin and family models."""
