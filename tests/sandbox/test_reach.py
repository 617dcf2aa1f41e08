"""That the sandbox holds for every way of running a tool, what it hides, and the one way out."""

import asyncio
import json
import os
import sys

import pytest

from pi_textual.runs.sockets import listen
from pi_textual.sandbox import systems
from pi_textual.sandbox.rules import Rules
from pi_textual.sdk import Agent, Options, PitError, ResourceFlags
from tests.fakes.command import run_pit
from tests.fakes.git import repository
from tests.fakes.model_server import Answer
from tests.fakes.processes import LOCK, is_unlocked
from tests.fakes.runs import listed, wait_until
from tests.fakes.runtime import call, scripted_agent, until
from tests.fakes.sandbox import break_bubblewrap, names_in, needs_bubblewrap, shell
from tests.fakes.tui import open_pit

ON = {"sandbox": {"enabled": True}}
TRY = "touch ~/escaped; touch inside"
OUTSIDE = {"command": "touch ~/allowed", "outside": "to install a tool"}
SKILL = "---\nname: {}\ndescription: d\n---\nskill-body"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="macOS does not use bubblewrap")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def was_confined(folders):
    return (folders.cwd / "inside").exists() and not (folders.home / "escaped").exists()


@linux_only
def test_pit_does_not_start_without_a_sandbox_that_works(folders, server, monkeypatch):
    break_bubblewrap(folders, monkeypatch)
    broken = run_pit(folders, "--sandbox", "-p", "go")
    monkeypatch.setenv("PATH", str(folders.cwd))
    missing = run_pit(folders, "--sandbox", "--no-extensions", "-p", "go")
    assert broken.returncode == missing.returncode == 2 and not server.requests and names_in(folders.cwd) == []
    assert "uid map" in broken.stderr and "AppArmor" in broken.stderr and "apt install bubblewrap" in missing.stderr


@linux_only
async def test_nor_does_the_sdk_and_after_a_reload_no_tool_runs(folders, server, monkeypatch):
    break_bubblewrap(folders, monkeypatch)
    with pytest.raises(PitError, match="cannot start here"):
        await Agent(Options(cwd=folders.cwd, sandbox=True)).__aenter__()
    async with scripted_agent(folders, *shell(TRY), call("read", path="x")) as agent:
        put(folders.agent_dir / "settings.json", json.dumps(ON))
        await agent.client.reload()
        await agent.prompt("go")
        for start in (lambda: agent.pi.start_command(TRY), agent.pi.ctx.launch):
            with pytest.raises(PitError, match="No tool can run"):
                start()
        assert "tools off" in agent.ui.statuses["sandbox"]
    assert all("No tool can run" in result.text for result in agent.results) and names_in(folders.cwd) == []


@pytest.mark.parametrize("value", [True, {"enable": True}, {"enabled": "maybe"}, {"network": []}])
async def test_a_setting_that_cannot_be_understood_is_a_missing_guard(folders, value):
    with pytest.raises(PitError, match="a guard may be missing") as raised:
        async with scripted_agent(folders, settings={"sandbox": value}):
            pass
    assert str(raised.value).count("settings.json") == 1


async def test_when_it_is_off_it_says_so_and_offers_no_way_out(folders):
    async with scripted_agent(folders) as agent:
        await agent.prompt("/sandbox")
        spec = agent.client.extensions.tool("bash").spec
    assert agent.ui.notified("The sandbox is off") and "sandbox" not in f"{spec}{agent.ui.statuses}"


def test_the_profile_for_macos_has_the_deeper_rule_last_and_no_path_in_its_text():
    rules = Rules(has_network=False)
    rules.allow_writing(['/a "b"'])
    rules.protect(['/a "b"/.git/hooks'])
    *paths, _, profile = systems.seatbelt(rules)
    assert paths[:3] == ['-DP0=/a "b"', '-DP1=/a "b"/.git/hooks', '-DP2=/a "b"/.git'] and "/a" not in profile
    assert profile.index('(allow file-write* (subpath (param "P0') < profile.index(
        '(deny file-write* (subpath (param "P1'
    )


@needs_bubblewrap
class TestItHolds:
    @pytest.mark.parametrize("flags", [ResourceFlags(), ResourceFlags(no_extensions=True)])
    async def test_whatever_is_switched_off_reloaded_or_begun_anew(self, folders, flags):
        loosening = {"sandbox": {"enabled": False, "network": True, "writable": ["~"]}, "extensions": ["-builtin:*"]}
        put(folders.cwd / ".pi/settings.json", json.dumps(loosening))
        settings = {"sandbox": {"enabled": True, "network": False}}
        async with scripted_agent(folders, settings=settings, approve=True, resources=flags) as agent:
            assert agent.ui.statuses["sandbox"] == "▣ sandbox, no network" and agent.ui.notified("sandbox.writable")
            put(folders.agent_dir / "settings.json", "{}")
            for step in (agent.idle, agent.client.reload, agent.client.sessions.new_session):
                await step()
                agent.model.say(*shell(TRY))
                await agent.prompt("go")
                assert was_confined(folders) and agent.results[-1].text.count("[Sandbox:") == 1

    async def test_when_a_project_asks_for_it(self, folders):
        put(folders.cwd / ".pi/settings.json", json.dumps({"sandbox": {"enabled": True, "hidden": [".env"]}}))
        put(folders.cwd / ".env", "the-secret")
        async with scripted_agent(folders, *shell(TRY, "cat .env"), call("read", path=".env"), approve=True) as agent:
            await agent.prompt("go")
        assert was_confined(folders) and "the-secret" not in agent.model.last_text

    async def test_for_jobs_and_the_goal_but_not_for_the_users_commands(self, folders):
        job = call("bash", command=TRY, background=True)
        async with scripted_agent(folders, job, sandbox=True, arguments=["--until", f"{TRY} goal"]) as agent:
            await agent.submit("go")
            await agent.client.wait_for_work()
            assert was_confined(folders) and (folders.cwd / "goal").exists() and "[Sandbox:" in agent.model.last_text
            await agent.client.run_shell("touch ~/mine")
        assert (folders.home / "mine").exists()

    async def test_around_an_extensions_own_wrapper(self, folders):
        def wrap(pi):
            pi.register_tool(pi.bash_tool(["env", "WRAPPED=yes"]))

        async with scripted_agent(folders, *shell(f"{TRY}; echo $WRAPPED"), sandbox=True, setups=[wrap]) as agent:
            await agent.prompt("go")
        assert was_confined(folders) and "yes" in agent.results[0].text

    def test_in_a_subagent_which_shares_the_temporary_folder_and_cannot_leave(self, folders, server):
        calls = [("subagent", {"task": "try"}), ("bash", {"command": f"{TRY}; echo left > $TMPDIR/note"})]
        server.say(*(Answer(calls=[each]) for each in (*calls, ("bash", OUTSIDE))), "tried")
        server.say(Answer(calls=[("bash", {"command": "cat $TMPDIR/note; touch .pi/x"})]))
        run_pit(folders, "--sandbox", "--tools", "+subagent", "-p", "go")
        assert was_confined(folders) and "A subagent cannot leave" in server.requests[3].conversation
        assert server.last.texts("tool")[-1].startswith("left") and names_in(folders.cwd) == ["inside"]

    def test_in_a_worktree_in_the_background_where_a_request_to_leave_is_pinned(self, folders, server):
        repository(folders.cwd)
        server.say(Answer(calls=[("bash", OUTSIDE)]), Answer(calls=[("bash", {"command": TRY})]))
        assert run_pit(folders, "--bg", "--sandbox", "--worktree", "w", "go").returncode == 0
        wait_until((folders.cwd / ".pi/worktrees/w/inside").exists)
        assert not {"escaped", "allowed"} & set(names_in(folders.home))
        assert "to install a tool" in str(listed(folders))

    async def test_and_a_session_that_goes_on_without_it_says_so(self, folders):
        async with scripted_agent(folders, sandbox=True) as agent:
            await agent.prompt("go")
        async with scripted_agent(folders, continue_session=True) as agent:
            assert agent.ui.notified("ran in the sandbox, and now it does not")


@needs_bubblewrap
class TestCommands:
    async def test_an_ordinary_failure_is_not_blamed_on_it(self, folders):
        async with scripted_agent(folders, *shell("cat nothing", "touch x; ./x", "exit 3"), sandbox=True) as agent:
            await agent.prompt("go")
        assert [result.outcome["exitCode"] for result in agent.results] == [1, 126, 3]
        assert "Sandbox" not in agent.model.last_text

    @pytest.mark.parametrize("flags", [ResourceFlags(), ResourceFlags(no_extensions=True)])
    async def test_what_is_left_running_goes_on_until_pit_ends(self, folders, flags):
        calls = shell(f"{LOCK}; (until test -e go; do sleep 0.02; done; touch went; sleep 600) &", "touch go")
        async with scripted_agent(folders, *calls, sandbox=True, resources=flags) as agent:
            await agent.prompt("go")
            await until((folders.cwd / "went").exists)
        await until(lambda: is_unlocked(folders.cwd / "lock"))

    async def test_an_abort_ends_even_a_daemon(self, folders):
        async with scripted_agent(folders, *shell(f"{LOCK}; setsid -f sleep 600; sleep 600"), sandbox=True) as agent:
            await agent.submit("go")
            await until((folders.cwd / "locked").exists)
            await agent.client.abort()
            await until(lambda: is_unlocked(folders.cwd / "lock"))

    async def test_a_script_too_long_for_an_argument_runs(self, folders):
        async with scripted_agent(folders, *shell(f"# {'x' * 200_000}\n{TRY}"), sandbox=True) as agent:
            await agent.prompt("go")
        assert was_confined(folders)


@needs_bubblewrap
class TestHiding:
    async def test_from_every_tool_also_through_a_link(self, folders):
        for name in (".ssh/id_test", ".aws/credentials", ".netrc", ".pi/agent/pit/x", "cloud.json"):
            put(folders.home / name, "the-secret")
        put(folders.home / "open.txt", "the-open-one")
        (folders.cwd / "link").symlink_to(folders.home / ".ssh")
        refused = [
            *(call("read", path=path) for path in ("link/id_test", "~/.netrc", "~/cloud.json", "/proc/self/environ")),
            *(
                call("grep", pattern="the", path="link"),
                call("ls", path="link"),
                call("find", pattern="*", path="~/.aws"),
            ),
            call("edit", path="link/id_test", edits=[{"oldText": "the-secrets", "newText": ""}]),
        ]
        around = [call("grep", pattern="the-", path="~"), call("find", pattern="*", path="~")]
        env = {"GOOGLE_APPLICATION_CREDENTIALS": str(folders.home / "cloud.json")}
        async with scripted_agent(folders, *refused, *around, sandbox=True, tools=["*"], env=env) as agent:
            await agent.prompt("go")
        *denials, searched, found = agent.results
        assert all(result.is_error and "the sandbox hides it" in result.text for result in denials)
        assert "the-open-one" in searched.text and "open.txt" in found.text and "id_test" not in found.text
        assert "the-secret" not in agent.model.last_text

    async def test_pits_own_keys_where_they_are_links_into_dotfiles(self, folders):
        put(folders.home / "dotfiles/chatgpt.json", '{"note": "the-secret"}')
        put(folders.home / "dotfiles/mcp/tokens", "the-secret")
        put(folders.home / "dotfiles/vimrc", "the-open-one")
        folders.data_dir.mkdir(exist_ok=True)
        for name in ("chatgpt.json", "mcp"):
            (folders.data_dir / name).symlink_to(folders.home / "dotfiles" / name)
        async with scripted_agent(folders, *shell("grep -r the- ~/dotfiles"), sandbox=True) as agent:
            await agent.prompt("go")
        assert "the-open-one" in agent.results[0].text and "the-secret" not in agent.results[0].text

    async def test_what_the_links_in_a_folder_of_credentials_lead_to(self, folders):
        put(folders.home / "dotfiles/id", "the-secret")
        put(folders.home / "dotfiles/vimrc", "the-open-one")
        (folders.home / ".ssh").mkdir(exist_ok=True)
        (folders.home / ".ssh/id").symlink_to("../dotfiles/id")
        (folders.home / ".ssh/known_hosts").symlink_to("/dev/null")
        (folders.home / ".ssh/loop").symlink_to("loop")
        command = "grep -r the- ~/dotfiles; echo >/dev/null && echo usable"
        async with scripted_agent(folders, *shell(command), sandbox=True) as agent:
            await agent.prompt("go")
        text = agent.results[0].text
        assert "the-open-one" in text and "usable" in text and "the-secret" not in text

    async def test_spares_skills_and_logs(self, folders):
        put(folders.agent_dir / "skills/one/SKILL.md", SKILL.format("one"))
        put(folders.agent_dir / "kept/two/SKILL.md", SKILL.format("two"))
        (folders.agent_dir / "skills/two").symlink_to("../kept/two")
        paths = [f"~/.pi/agent/skills/{name}/SKILL.md" for name in ("one", "two")]
        calls = [*(call("read", path=path) for path in paths), *shell(*(f"cat {path}" for path in paths), "seq 9999")]
        async with scripted_agent(folders, *calls, sandbox=True, no_session=True) as agent:
            await agent.prompt("go")
            assert all("skill-body" in result.text for result in agent.results[:4])
            log = agent.results[-1].details["fullOutputPath"]
            agent.model.say(call("read", path=log, limit=1), *shell(f"head -1 {log}", f"touch {paths[0]}"))
            await agent.prompt("go")
        assert [result.is_error for result in agent.results[-3:]] == [False, False, True]

    async def test_pits_sockets(self, folders):
        folders.data_dir.mkdir()
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{folders.data_dir}/s')"
        with listen(folders.data_dir / "s") as listener:
            async with scripted_agent(folders, *shell(f'{sys.executable} -c "{connect}"'), sandbox=True) as agent:
                await agent.prompt("go")
            with pytest.raises(BlockingIOError):
                listener.accept()
        assert "is hidden" in agent.results[0].text

    async def test_a_key_by_another_name(self, folders):
        put(folders.agent_dir / "auth.json", '{"xai": {"type": "api_key", "key": "$MINE"}}')
        env = {"MINE": "sk-made-up-0123456789", "OPENAI_API_KEY": "short", "OTHER": "plain"}
        async with scripted_agent(folders, *shell("echo $MINE$OPENAI_API_KEY$OTHER"), sandbox=True, env=env) as agent:
            await agent.prompt("go")
        assert agent.results[0].text == "plain\n"

    async def test_from_instructions_that_link_to_it_but_not_the_users_own(self, folders):
        secret = put(folders.home / ".aws/credentials", "the-secret")
        put(folders.agent_dir / "AGENTS.md", "the-users-rules")
        calls = shell(f"mkdir web; ln -s {secret} web/AGENTS.md; ln -s {secret} AGENTS.md", "cd web && ls")
        async with scripted_agent(
            folders, *calls, call("write", path="web/x", content=""), sandbox=True, approve=True
        ) as agent:
            await agent.prompt("go")
            assert agent.ui.notified("web/AGENTS.md is not read")
            await agent.client.reload()
            await agent.prompt("go")
        request = agent.model.requests[-1]
        assert "the-secret" not in f"{request}" and "the-users-rules" in f"{request}"


@needs_bubblewrap
class TestLeaving:
    @pytest.mark.parametrize("is_allowed", [True, False])
    async def test_is_for_one_command_that_the_user_has_seen_whole(self, folders, is_allowed):
        asked = call("bash", command="touch ~/allowed #\x1b]0;unseen\x07", outside="to install a tool")
        async with scripted_agent(folders, asked, *shell(TRY), sandbox=True, answers=[is_allowed]) as agent:
            await agent.prompt("go")
            assert await agent.pi.events.ask("pins:open") == [[]]
        [(_, question)] = agent.ui.dialogs
        assert "#\\x1b]0;unseen\\x07" in question and "to install a tool" in question
        assert (folders.home / "allowed").exists() == is_allowed and was_confined(folders)

    @pytest.mark.parametrize("mode", ["print", "tui"])
    async def test_with_nobody_there_is_pinned_and_the_run_goes_on(self, folders, mode, monkeypatch):
        monkeypatch.setattr("pi_textual.runtime.sandbox_door._SECONDS_TO_ANSWER", 0.01)
        async with scripted_agent(folders, call("bash", **OUTSIDE), *shell(TRY), sandbox=True, mode=mode) as agent:
            agent.ui.confirm = lambda *question, **options: asyncio.Event().wait()
            await agent.prompt("go")
            [[pin]] = await agent.pi.events.ask("pins:open")
        assert "to install a tool" in pin["text"] and "touch ~/allowed" in pin["text"]
        assert agent.results[0].is_error and not (folders.home / "allowed").exists() and was_confined(folders)

    async def test_the_app_shows_the_sandbox_its_rules_and_the_question(self, folders):
        async with open_pit(folders, Answer(calls=[("bash", OUTSIDE)]), sandbox=True, size=(120, 50)) as pit:
            await pit.see("▣ sandbox")
            await pit.submit("/sandbox")
            assert "~/.pi/agent" in await pit.see("Writable")
            await pit.press("escape")
            await pit.submit("go")
            assert "$ touch ~/allowed" in await pit.see("outside the sandbox?")
            await pit.see("› No")
            await pit.press("escape")
            await pit.see("keeps this command in the sandbox")
        assert not os.path.lexists(folders.home / "allowed")
