"""Attention: the window title says how things stand, and a user who is in another window is called back."""

from pi_textual.extensions import ExtensionAPI, channels
from pi_textual.extensions.helpers import one_line


def setup(pi: ExtensionAPI) -> None:
    ctx = pi.ctx
    state = title = ""

    def subject() -> str:
        return one_line(ctx.session.name or ctx.cwd.name)

    def show() -> None:
        nonlocal title
        # The state comes first, since a tab shows only the start of its title.
        wanted = " · ".join(filter(None, [state, "pit", subject()]))
        if wanted != title:
            title = wanted
            ctx.ui.set_title(title)

    def follow(standing: channels.Standing) -> None:
        nonlocal state
        state = "" if standing["state"] == "idle" else standing["state"]
        show()

    if ctx.ui.has_screen:
        pi.on("session_info_changed", lambda event, ctx: show())
        pi.events.on(channels.STANDING_CHANGED, follow)
        pi.events.on(channels.STANDING_NEWS, lambda news: ctx.ui.alert(one_line(f"{subject()} · {news['text']}")))
