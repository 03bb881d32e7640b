"""The ways of comparing what a model implies with what was observed."""
