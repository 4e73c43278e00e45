"""The errors that a user's mistake raises."""


class PiquetError(ValueError):
    """Input that is refused. Nothing has changed. Every error that a user's mistake raises is one of these."""


class IllegalAction(PiquetError):
    """An action that the player to move may not take.

    Args:
        message: The action, why it is illegal, and what is legal.
        reason: The cause alone, in a player's words. It is kept as an attribute.
    """

    def __init__(self, message: str, reason: str | None = None):
        super().__init__(message)
        self.reason = reason or message


class ResetNeeded(PiquetError, RuntimeError):
    """There is no game in progress."""


class InUse(PiquetError, RuntimeError):
    """Another thread is moving this game."""

    def __str__(self) -> str:
        return "another thread is moving this game: give each thread a game, or a clone, of its own"


class Diverged(PiquetError, FloatingPointError):
    """A network's numbers have grown beyond use. The argument says which."""

    def __str__(self) -> str:
        return f"{self.args[0]} has diverged: it is NaN, infinite or huge"


class UserCodeError(PiquetError):
    """A user's own code raised. The cause is its exception, whose traceback the command shows."""


class MissingExtra(PiquetError, ImportError):
    """An optional dependency is not installed."""
