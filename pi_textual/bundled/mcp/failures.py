"""The ways in which a server fails that pit treats apart."""

from pi_textual.extensions import PitError


class NeedsSignIn(PitError):
    """Nothing will work until the user has signed in."""


class Disconnected(PitError):
    """The connection is of no more use."""


class Unavailable(PitError):
    """A remote server cannot be reached, or is overloaded. That may pass."""


class HandshakeRefused(PitError):
    """The server may speak only the stateless revision."""
