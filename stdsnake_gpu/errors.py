"""The errors that a user can act on. Each carries one message that names the cause."""


class InputError(ValueError):
    """Frames, tracings, files or options that cannot be used."""


class BackendError(ImportError):
    """The back end that was asked for cannot run here."""
