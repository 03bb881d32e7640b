"""Drawing data, studies and power."""
