"""Drafts: the editor's text and the queued messages outlive a crash or a quit, and come back unsent."""

import asyncio
from collections.abc import Sequence

from pi_textual import extensions
from pi_textual.bundled.drafts.store import Slot, Unsent, claim
from pi_textual.extensions import Context, Entry, Event, ExtensionAPI, PitError, SessionView, text_of
from pi_textual.extensions.helpers import explain

_TYPING_SECONDS = 0.3
_RETRY_SECONDS = 1


class _Drafts:
    def __init__(self, pi: ExtensionAPI) -> None:
        self._pi = pi
        self._folder = pi.data_dir / "drafts"
        self._slot: Slot | None = None
        self._queued: list[str] = []
        self._is_on = False
        self._is_save_pending = False
        self._is_failing = False
        # How many of the session's entries are known to be in its file.
        self._stored_count = 0
        self._retry: asyncio.Task[None] | None = None
        self._writing = asyncio.Lock()

    async def session_start(self, event: extensions.SessionStart, ctx: Context) -> None:
        if ctx.session.file is None:
            return
        session_id, folder = ctx.session.id, str(ctx.cwd)

        def is_carried(unsent: Unsent) -> bool:
            """Whether it was saved a moment ago, and is still in the editor, which outlives a session and a reload."""
            return event.reason != "startup" and unsent.session == (event.previous or ctx.session).id

        def is_wanted(unsent: Unsent) -> bool:
            return is_carried(unsent) or unsent.session == session_id or unsent.folder == folder

        claimed = await asyncio.to_thread(claim, self._folder, is_wanted)
        texts = []
        for _, unsent in claimed:
            if not is_carried(unsent):
                texts += _undelivered(unsent, ctx.session)
            elif event.reason == "reload":
                self._queued = [text for text in unsent.queued if text not in ctx.held_prompts]
        if texts:
            ctx.ui.editor_text = "\n\n".join(filter(None, [*texts, ctx.ui.editor_text]))
            ctx.ui.notify("What you had typed is back in the editor. None of it was sent.")
        self._is_on, self._is_save_pending, self._retry = True, False, None
        self._stored_count = len(ctx.session.entries())
        await self._save()
        for slot, _ in claimed:
            await asyncio.to_thread(slot.release if self._is_failing else slot.discard)

    async def session_shutdown(self, event: Event, ctx: Context) -> None:
        await self._save(is_last=True)

    async def session_deleted(self, event: extensions.SessionDeleted, ctx: Context) -> None:
        for slot, _ in await asyncio.to_thread(claim, self._folder, lambda unsent: unsent.session == event.session.id):
            await asyncio.to_thread(slot.discard)

    async def save_soon(self, event: Event, ctx: Context) -> None:
        if not self._is_save_pending:
            self._is_save_pending = True
            await asyncio.sleep(_TYPING_SECONDS)
            self._is_save_pending = False
            await self._save()

    async def queue_update(self, event: extensions.QueueUpdate, ctx: Context) -> None:
        self._queued = [*event.steering, *event.follow_up]
        await self._save()

    async def _save(self, *, is_last: bool = False) -> None:
        async with self._writing:
            if not self._is_on:
                return
            self._is_on = not is_last
            ctx, session = self._pi.ctx, self._pi.ctx.session
            draft = ctx.ui.editor_text
            if draft.lstrip().startswith("/login"):  # an API key may follow
                draft = ""
            folder = None if session.is_saved else str(ctx.cwd)
            if session.is_saved:
                self._stored_count = len(session.entries())
            # While the disk is full, this file may have the only copy of a message that has left the queue.
            unstored = _prompts_in(session.entries()[self._stored_count :])
            queued = [*unstored, *self._queued, *ctx.held_prompts]
            unsent = Unsent(draft, queued, session.id, self._stored_count, folder)
            try:
                await asyncio.to_thread(self._write, unsent, is_last)
            except (PitError, OSError) as error:
                if not self._is_failing:
                    ctx.ui.notify(f"Your draft is not being saved. {explain(error)}", "warning")
                self._is_failing = True
            else:
                self._is_failing = False
            if (self._is_failing or unstored) and self._is_on and not self._retry:
                self._retry = self._pi.spawn(self._save_again())

    async def _save_again(self) -> None:
        await asyncio.sleep(_RETRY_SECONDS)
        self._retry = None
        await self._save()

    def _write(self, unsent: Unsent, is_last: bool) -> None:
        try:
            if unsent.draft.strip() or unsent.queued:
                self._slot = self._slot or Slot.create(self._folder)
                self._slot.write(unsent)
            elif self._slot:
                self._slot.discard()
                self._slot = None
        finally:
            if is_last and self._slot:
                self._slot.release()
                self._slot = None


def _undelivered(unsent: Unsent, session: SessionView) -> list[str]:
    """A crash can come between a text's entering the session and its leaving the file."""
    texts = [*unsent.queued, unsent.draft]
    stored_since = session.entries()[unsent.entry_count :] if unsent.session == session.id else []
    for prompt in _prompts_in(stored_since):
        if prompt in texts:
            texts.remove(prompt)
    return [text for text in texts if text.strip()]


def _prompts_in(entries: Sequence[Entry]) -> list[str]:
    prompts = []
    for entry in entries:
        match entry.get("message"):
            case {"role": "user", "content": content}:
                prompts.append(text_of(content))
    return prompts


def setup(pi: ExtensionAPI) -> None:
    if pi.ctx.ui.has_editor:
        drafts = _Drafts(pi)
        pi.on("session_start", drafts.session_start)
        pi.on("session_shutdown", drafts.session_shutdown)
        pi.on("session_deleted", drafts.session_deleted)
        pi.on("editor_change", drafts.save_soon)
        pi.on("held_prompts_change", drafts.save_soon)
        pi.on("queue_update", drafts.queue_update)
