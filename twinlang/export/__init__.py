"""A fit as an OpenMx script with its data, so that a second program can check it."""
