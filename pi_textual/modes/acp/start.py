"""Checks the command line, and runs as the router or as one of its sessions."""

from dataclasses import replace

from pi_textual.base.errors import PitError
from pi_textual.modes.acp.process import SESSION_FLAG, end_with_the_router
from pi_textual.modes.acp.wire import Wire
from pi_textual.modes.stdio import ProtocolOut, run_until_signalled
from pi_textual.runtime.options import Options


def run_acp(options: Options) -> int:
    """PitError if it cannot start."""
    out = ProtocolOut()
    if SESSION_FLAG in options.arguments[:1]:
        from pi_textual.modes.acp.server import SessionServer

        end_with_the_router()
        server = SessionServer(replace(options, arguments=options.arguments[1:]), Wire(out.write))
        return run_until_signalled(server.serve(), out)
    from pi_textual.modes.acp.router import Router

    _refuse_misfits(options)
    return run_until_signalled(Router(options, Wire(out.write)).serve(), out)


def _refuse_misfits(options: Options) -> None:
    for_one_session = {
        "--continue": options.continue_session,
        "--session": options.session,
        "--session-id": options.session_id,
        "--fork": options.fork,
        "--name": options.name,
        "--result": any(word.startswith("--result=") for word in options.arguments),
    }
    for flag, is_given in for_one_session.items():
        if is_given:
            raise PitError(f"{flag} is for one session, so it cannot go with --mode acp, where the editor opens them.")
    # A later word may be the value of an extension's flag, which only a session can tell.
    if options.arguments and not options.arguments[0].startswith("-"):
        raise PitError("--mode acp takes no prompt or @file. The editor sends those.")
