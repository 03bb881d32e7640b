"""The reasons behind a verdict, the moments as formulas, and what a wrong model estimates."""
