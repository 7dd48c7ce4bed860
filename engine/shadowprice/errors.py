"""The one error that users are meant to see."""


class InputError(ValueError):
    """A file, column or setting that cannot be used. The message names the cause and the remedy."""
