"""The one place where the parts of a running agent are made and joined."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from pi_textual.agent.events import AutoRetryStart, SummaryRetryScheduled
from pi_textual.base.paths import Folders
from pi_textual.extensions.api import ExtensionAPI
from pi_textual.extensions.backend import Backend
from pi_textual.extensions.broadcast import Broadcast
from pi_textual.extensions.flags import Flags
from pi_textual.extensions.hooks import Hooks
from pi_textual.extensions.host import Host
from pi_textual.extensions.jobs import Jobs
from pi_textual.extensions.registrations import Extension
from pi_textual.extensions.ui import Display
from pi_textual.providers.quirks import Quirks
from pi_textual.providers.registry import ModelRegistry
from pi_textual.resources.locator import require_named_extensions
from pi_textual.resources.settings_table import HTTP_PROXY, SESSION_DIR
from pi_textual.runtime.asides import Asides
from pi_textual.runtime.branches import Branches
from pi_textual.runtime.call_gate import CallGate
from pi_textual.runtime.client import Client
from pi_textual.runtime.compaction import Compactor
from pi_textual.runtime.confinement import Confinement
from pi_textual.runtime.context import RuntimeContext
from pi_textual.runtime.dispatcher import Dispatcher
from pi_textual.runtime.fallback import Fallbacks
from pi_textual.runtime.first_prompts import FirstPrompts
from pi_textual.runtime.first_session import open_first_session
from pi_textual.runtime.guards import Guards
from pi_textual.runtime.launch import child_launch
from pi_textual.runtime.lifecycle import Lifecycle
from pi_textual.runtime.loading import Loader
from pi_textual.runtime.meter import Meter
from pi_textual.runtime.model_choice import ModelChoice
from pi_textual.runtime.navigation import Navigator
from pi_textual.runtime.options import Options
from pi_textual.runtime.prompts import Prompts
from pi_textual.runtime.registered import Registered
from pi_textual.runtime.requested import session_store
from pi_textual.runtime.requests import Requests
from pi_textual.runtime.retry import Retries, RetryWait
from pi_textual.runtime.run import Run
from pi_textual.runtime.runner import Runner
from pi_textual.runtime.sandbox_door import Door
from pi_textual.runtime.summary import Summariser
from pi_textual.runtime.toolbox import Toolbox
from pi_textual.runtime.unsaved import Unsaved
from pi_textual.runtime.user_shell import UserShell
from pi_textual.runtime.work import WorkWatch
from pi_textual.runtime.workspace import Workspace, is_on
from pi_textual.sessions.current import Current
from pi_textual.sessions.temporary import TemporaryFiles


def connect(options: Options, display: Display) -> Client:
    """Quick, and gives what a first frame needs: settings, the session, and the likely model. `start` loads the rest.

    PitError if pit cannot run as it was asked to.
    """
    env = dict(os.environ if options.env is None else options.env)
    workspace = Workspace(Folders.locate(env, Path(options.cwd or Path.cwd()).absolute()), options, env)
    require_named_extensions(workspace.folders, options.resources)
    settings = workspace.settings
    store = session_store(options, workspace.folders, env, settings.get(SESSION_DIR))
    session, warnings = open_first_session(options, store, workspace)
    current, temporary = Current(session), TemporaryFiles(env)
    unsaved = Unsaved(temporary, lambda problem: display.notify(problem, "error"))
    trace = partial(_trace, is_on(env.get("PIT_DEBUG")), workspace.folders.data_dir, options.clock)

    # Extensions and events
    flags = Flags(options.arguments, options.taken_flags)
    host = Host(flags, display, lambda fault: events.tell_all_nowait(fault))
    hooks = Hooks(host)
    events: Broadcast = Broadcast(hooks, trace)
    jobs = Jobs(events.tell_all_nowait)

    # What a request is made of
    registry = ModelRegistry(workspace.folders.agent_dir, env, lambda: settings.get(HTTP_PROXY))
    session.mask_output(registry.secrets)
    models = ModelChoice(registry, options, settings, current, events, display)
    confinement = Confinement(options, env, workspace, temporary, registry.secrets)
    door = Door(confinement)
    toolbox = Toolbox(options, env, workspace, host, current, models, temporary, confinement, door)
    guards, meter = Guards(workspace, host, env), Meter(current)
    gate = CallGate(registry.secrets, toolbox, workspace, guards, confinement, hooks)
    quirks = Quirks(lambda warning: display.notify(warning, "warning"))
    requests = Requests(models, workspace, toolbox, current, meter, hooks, quirks, env)

    # The work
    dispatcher = Dispatcher(current, events, settings, lambda: not models.problem, jobs)
    retry_wait = RetryWait(dispatcher)
    summary_retries = Retries(SummaryRetryScheduled, settings, events, retry_wait)
    summariser = Summariser(models, requests, summary_retries, toolbox, events)
    compactor = Compactor(summariser, dispatcher, current, meter, models, settings, hooks, events, workspace, toolbox)
    fallbacks = Fallbacks(models, meter, settings, display)

    def new_run() -> Run:
        retries = Retries(AutoRetryStart, settings, events, retry_wait)
        return Run(gate, dispatcher, requests, compactor, retries, fallbacks, current, jobs, hooks, events, display)

    runner = Runner(dispatcher, new_run, hooks, events)
    work = WorkWatch(runner, jobs, hooks, events)
    shell = UserShell(
        lambda: replace(toolbox.shell(), env=lambda: env | confinement.user_paths), workspace, dispatcher, events
    )
    prompts = Prompts(runner, models, workspace, current, shell, host, hooks, display)
    first_prompts = FirstPrompts(flags, workspace, current, toolbox.seen, registry.secrets, display)

    # Sessions. A switch may load extensions, and an extension may ask for a switch, so `backend` comes last.
    def new_api(extension: Extension) -> ExtensionAPI:
        return ExtensionAPI(host, backend, extension)

    loader = Loader(
        options, workspace, models, fallbacks, toolbox, guards, confinement, door, host, new_api, events, display
    )
    lifecycle = Lifecycle(
        loader, runner, prompts, shell, work, current, unsaved, temporary, workspace, models, host, hooks, events,
        display, options.name, warnings,
    )  # fmt: skip
    navigator = Navigator(lifecycle, store, unsaved, temporary, current, workspace, events, display)
    branches = Branches(runner, prompts, compactor, summariser, current, models, settings, host.states, hooks, events)

    launch = partial(child_launch, options, env, workspace, models, host, guards, confinement)
    asides = Asides(requests, current, workspace, events)
    ctx = RuntimeContext(runner, prompts, navigator, jobs, current, workspace, models, meter, asides, display, launch)
    backend = Backend(
        ctx=ctx,
        current=current,
        settings=settings,
        models=registry,
        tools=toolbox,
        jobs=jobs,
        temporary=temporary,
        folders=workspace.folders,
        env=env,
        now=options.clock,
        tell=events.tell_all_nowait,
        trace=trace,
        add_skills=workspace.add_skills,
        send_user_message=prompts.send_user_message,
        send_message=prompts.send_message,
        refresh_cache=requests.refresh_cache,
        instructions_for=workspace.instructions_for,
    )
    return Client(
        options=options,
        env=env,
        settings=settings,
        models=models,
        sessions=navigator,
        extensions=Registered(host, hooks, toolbox),
        _prompts=prompts,
        _runner=runner,
        _branches=branches,
        _lifecycle=lifecycle,
        _loader=loader,
        _first_prompts=first_prompts,
        _retry_wait=retry_wait,
        _shell=shell,
        _jobs=jobs,
        _work=work,
        _meter=meter,
        _current=current,
        _workspace=workspace,
        _events=events,
    )


def _trace(is_wanted: bool, folder: Path, clock: Callable[[], datetime], name: str) -> None:
    if not is_wanted:
        return
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "debug.log").open("a", encoding="utf-8") as log:
            log.write(f"{clock().isoformat(timespec='milliseconds')} {name}\n")
