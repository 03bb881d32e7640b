"""What the data can determine, and why."""
