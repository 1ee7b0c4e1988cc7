"""The library's failures, each with the library's own message."""


class Error(Exception):
    """Any failure of Geowake."""


class InvalidError(Error, ValueError):
    """Bad input. Nothing was changed."""


class NotFoundError(Error, LookupError):
    """No such type, or it was dropped."""


class ExistsError(Error):
    """A type of that name exists."""


class GoneError(Error):
    """The records for that time are no longer held."""


class UnavailableError(Error):
    """The log refused, or did not answer in time."""


class UncertainError(Error):
    """A write timed out or was not synced: it may be in the log."""


class CorruptError(Error):
    """Stored data is damaged, or comes from a later release."""


class DeniedError(Error):
    """A visibility label forbids that write."""


# By gw_status.
_CLASSES = {
    1: InvalidError,
    2: NotFoundError,
    3: ExistsError,
    4: GoneError,
    5: UnavailableError,
    6: UncertainError,
    7: CorruptError,
    10: DeniedError,
}


def _of(status: int, message: bytes) -> Error:
    return _CLASSES.get(status, Error)(message.decode(errors="replace"))
