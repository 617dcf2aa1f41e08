"""tmux answers for a terminal that has left, and by default reports no focus. So it is asked who is looking."""

from collections.abc import Mapping

from pi_textual.base.process import ProcessError, run_program

_SECONDS_TO_ANSWER = 2


async def is_hidden_in_tmux(env: Mapping[str, str]) -> bool:
    """Whether no terminal shows pit's window. False outside tmux, and where it cannot say, as before version 3.1."""
    if not (env.get("TMUX") and env.get("TMUX_PANE")):
        return False
    argv = ["tmux", "display-message", "-p", "-t", env["TMUX_PANE"], "#{window_active_clients}"]
    try:
        viewers = await run_program(argv, env=env, timeout=_SECONDS_TO_ANSWER)
    except ProcessError:
        return False
    return viewers.stdout.strip() == "0"
