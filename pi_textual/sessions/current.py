"""Which session is open."""

from dataclasses import dataclass

from pi_textual.sessions.session import Session


@dataclass
class Current:
    """The parts that outlive a session share this, and `Navigator` puts another session in it."""

    session: Session
