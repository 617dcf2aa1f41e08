"""A link on the event loop."""

import asyncio
from collections.abc import Callable

from pi_textual.runs.link import Frame, Kind, Link


class Pump:
    """Set the three callbacks before the loop next turns. Sending never waits, so watch `backlog`."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.on_frame: Callable[[Frame], object] = lambda frame: None
        self.on_end: Callable[[], object] = lambda: None
        self.on_drained: Callable[[], object] = lambda: None
        self._loop = asyncio.get_running_loop()
        self._is_reading = True
        self._loop.add_reader(link, self._read)
        self._loop.call_soon(self._hand_over)  # what was read before there was a loop

    @property
    def backlog(self) -> int:
        return len(self.link.outgoing)

    def send(self, kind: Kind, body: bytes = b"", /, **fields: object) -> None:
        if self._is_reading:
            self.link.send(kind, body, **fields)
            if self.backlog:
                self._loop.add_writer(self.link, self._write)

    def close(self) -> None:
        """Once the backlog has gone out. No callback follows."""
        if self._is_reading:
            self._is_reading = False
            self._loop.remove_reader(self.link)
            if not self.backlog:
                self._finish()

    def _read(self) -> None:
        self.link.pull()
        self._hand_over()

    def _hand_over(self) -> None:
        while self._is_reading and (frame := self.link.take()):
            self.on_frame(frame)
        if self._is_reading and self.link.has_ended:
            self.link.outgoing.clear()
            self.close()
            self.on_end()

    def _write(self) -> None:
        self.link.push()
        if self.backlog:
            return
        if self._is_reading:
            self._loop.remove_writer(self.link)
            self.on_drained()
        else:
            self._finish()

    def _finish(self) -> None:
        self._loop.remove_writer(self.link)
        self.link.close()
