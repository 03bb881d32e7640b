"""From a table to families."""
