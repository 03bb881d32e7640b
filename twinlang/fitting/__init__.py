"""A whole fit: the checks before it, and the search itself, for one model or for several on one sample."""
