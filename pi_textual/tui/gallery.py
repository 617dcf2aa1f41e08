"""The images of a session: their pictures, which are made in the background, and the system's viewer."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pi_textual.base.errors import PitError
from pi_textual.base.files import PRIVATE, write_atomically
from pi_textual.base.text import one_line
from pi_textual.base.units import format_bytes
from pi_textual.llm.messages import Content
from pi_textual.sessions.temporary import TemporaryFiles
from pi_textual.tui.frontend import Frontend
from pi_textual.widgets.picker import Picker
from pi_textual.widgets.transcript.pictures import Picture, Pixels
from pi_textual.widgets.transcript.view import Transcript


class Gallery:
    def __init__(self, transcript: Transcript, env: Mapping[str, str]) -> None:
        self._transcript, self._env = transcript, env
        self._files = TemporaryFiles(env)
        self._one_at_a_time = asyncio.Lock()  # a decoded image may take 100 MB

    def pictures_in(self, content: str | Sequence[Content]) -> list[Picture]:
        """Nothing is decoded until it comes into view."""
        pictures = []
        for block in () if isinstance(content, str) else content:
            if block["type"] == "image":
                name, size = one_line(str(block.get("name") or block["mimeType"])), len(block["data"]) * 3 // 4
                pictures.append(Picture(f"{name} · {format_bytes(size)}", block["data"], self._load_soon))
        return pictures

    async def open(self, picture: Picture) -> None:
        """In the system's viewer. PitError says why not."""
        from pi_textual.base.browser import open_in_browser

        try:
            async with self._one_at_a_time:
                path = await asyncio.to_thread(self._save, picture.data)
        except (PitError, OSError) as error:
            raise PitError(f"The image cannot be opened: {error}") from error
        # Without a browser of the user's choice, the desktop picks the program by the kind of file.
        env = {name: value for name, value in self._env.items() if name != "BROWSER"}
        if not open_in_browser(str(path), env):
            raise PitError(f"There is no image viewer to start here. Until pit exits, the image is in {path}")

    def close(self) -> None:
        self._files.close()

    def _save(self, data: str) -> Path:
        from pi_textual.tui.thumbnails import as_file

        content, suffix = as_file(data)
        path = self._files.scratch.absolute() / f"image-{os.urandom(4).hex()}{suffix}"
        write_atomically(path, content, PRIVATE)
        return path

    def _load_soon(self, picture: Picture) -> None:
        if not self._env.get("NO_COLOR"):
            self._transcript.run_worker(self._load(picture))

    async def _load(self, picture: Picture) -> None:
        async with self._one_at_a_time:
            try:
                picture.pixels = await asyncio.to_thread(_thumbnail, picture.data)
            except PitError as error:
                picture.problem = str(error)
        self._transcript.invalidate()


def _thumbnail(data: str) -> Pixels:
    """Importing Pillow is slow too, so it happens in the thread."""
    from pi_textual.tui.thumbnails import thumbnail

    return thumbnail(data)


async def choose_image(frontend: Frontend, arguments: str) -> None:
    """`/image`."""
    await frontend.transcript.document.read_all()
    pictures = [picture for item in frontend.transcript.document.items for picture in item.pictures][::-1]
    if not pictures:
        raise PitError("This session has no images.")
    chosen: Picture | None = pictures[0]
    if len(pictures) > 1:
        chosen = await frontend.show(Picker("Open an image", pictures, text=lambda each: each.label, verb="open"))
    if chosen:
        frontend.transcript.post_message(Transcript.PictureChosen(chosen))
