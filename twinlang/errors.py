"""The errors that a user can cause. Each names the cause and the cure, and carries the command's exit status."""


class TwinlangError(Exception):
    """Bad input of any kind."""

    exit_status = 2


class ModelError(TwinlangError):
    """A model is wrong, or asks for what twinlang cannot compute."""


class DataError(TwinlangError):
    """The data cannot be read without guessing, or contradict the model."""


class NotIdentifiedError(TwinlangError):
    """The model, or the data at hand, cannot determine the parameters."""

    exit_status = 1


class NotConvergedError(TwinlangError):
    """No optimum was found, so there is nothing to report."""

    exit_status = 1


class TwinlangWarning(UserWarning):
    """Something about a result that its reader must know."""
