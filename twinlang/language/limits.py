"""How large a model may be. Each limit lies well above real use, and docs/language.md states them all."""

FILE_BYTES = 100_000
FILES = 32
NAMES = 5_000
NAME_LENGTH = 100
MEMBERS = 32
GROUPS = 64
LEVELS = 1_000
DEPTH = 120
EXPONENT = 20
DEGREE = 1_000
NUMBER_LENGTH = 40
NUMBER_EXPONENT = 100
