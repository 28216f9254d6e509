"""The one error that commands show to users instead of a traceback."""


class InputError(Exception):
    """Something that the user supplied cannot be used; the message says why and what to do."""
