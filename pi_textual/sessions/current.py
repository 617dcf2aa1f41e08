"""Which session is open."""

from pi_textual.base.part import part
from pi_textual.sessions.session import Session


@part
class Current:
    """The parts that outlive a session share this, and `Lifecycle.switch` puts another session in it."""

    session: Session
