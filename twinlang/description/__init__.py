"""A first look at twin data, before any model of their causes."""
