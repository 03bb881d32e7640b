"""From a checked model to its moments, and from those to numeric functions."""
