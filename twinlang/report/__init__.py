"""Text, JSON, HTML, plots and diagrams."""
