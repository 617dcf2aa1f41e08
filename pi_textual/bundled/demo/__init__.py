"""`pit --demo`: a tour in a scratch repository. The replies are scripted; the loop, tools and widgets are real."""

from pathlib import Path

from pi_textual.bundled.demo import script, shop
from pi_textual.bundled.demo.actor import MODEL, Actor
from pi_textual.bundled.demo.guide import is_working, show_guide
from pi_textual.bundled.demo.progress import Progress
from pi_textual.extensions import Cancel, Context, Event, ExtensionAPI, SessionBeforeSwitch, SessionStart


async def start_demo(pi: ExtensionAPI, folder: Path, pace: float) -> None:
    """There is no `setup`, as this writes to `folder`. `pace` scales the pauses, and 0 leaves them out."""
    await shop.create(folder, pi.env)
    pi.register_provider(MODEL.provider, Actor(pi.ctx, pace), [MODEL])
    show_guide(pi)

    @pi.on("session_before_switch")
    def stay_in_folder(event: SessionBeforeSwitch, ctx: Context) -> Cancel | None:
        if event.reason != "resume":
            return None
        # The tools would follow the session into a real project.
        ctx.ui.notify("The demo opens no other session. Quit it, and run pit.", "warning")
        return Cancel()

    @pi.on("session_start")
    async def start_over(event: SessionStart, ctx: Context) -> None:
        if event.reason == "new":
            await shop.restore(folder)
            pi.spawn(begin())

    async def begin() -> None:
        await pi.send_user_message(f"/until {script.CHECK}", expand=True)
        await pi.send_user_message(script.TASK)

    @pi.command("next", "Take the demo's next step, as Enter does")
    async def take_next_step(arguments: str, ctx: Context) -> None:
        if is_working(ctx):
            return
        progress = Progress(ctx.session.branch())
        if progress.is_off_script:
            await ctx.new_session()
        else:
            words = "/diff all" if progress.is_over else script.STOCK_ANSWER if progress.is_asking else script.GO_ON
            await pi.send_user_message(words, expand=True)

    @pi.on("turn_end")
    async def answer_if_alone(event: Event, ctx: Context) -> None:
        if not ctx.has_ui and Progress(ctx.session.branch()).is_asking:
            await pi.send_user_message(script.STOCK_ANSWER, deliver="steer")

    @pi.on("agent_before_settle")
    def give_up(event: Event, ctx: Context) -> None:
        """This does nothing unless the model is being sent back, where it would say the same again."""
        if Progress(ctx.session.branch()).is_at_a_loss:
            ctx.stop(script.GIVEN_UP)
