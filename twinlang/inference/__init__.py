"""What follows the optimum: standard errors, intervals, tests and diagnostics."""
