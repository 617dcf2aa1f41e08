from dataclasses import replace
from itertools import pairwise

import pytest

from pi_textual.extensions import Block
from pi_textual.resources.flags import ResourceFlags
from tests.fakes.runtime import Say, call, scripted_agent

READ = call("read", path="api/a.py")
KEY = "sk-0123456789abcdef0123"


@pytest.fixture(autouse=True)
def write(folders):
    def write(name, text=""):
        path = folders.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    write("api/AGENTS.md", "api-rule")
    write("api/a.py", "x = 1\n")
    return write


def times(agent, text="api-rule"):
    return agent.model.last_text.count(text)


async def test_they_arrive_once_with_their_imports_and_the_prefix_only_grows(folders, write):
    write("AGENTS.md", "root-rule")
    write("api/v1/CLAUDE.md", "v1-rule @../../shared.md @../../AGENTS.md")
    write("shared.md", f"shared-rule {KEY}")
    write("web/AGENTS.md", "web-rule")
    both = Say(calls=[("read", {"path": "api/v1/b.py"}), ("read", {"path": str(folders.cwd / "api/a.py")})])
    async with scripted_agent(folders, call("bash", command="true"), both, READ, env={"A_API_KEY": KEY}) as agent:
        await agent.prompt("go")
    text = agent.model.last_text
    assert [times(agent, f"{name}-rule") for name in ("root", "api", "shared", "v1", "web")] == [0, 1, 1, 1, 0]
    assert text.index("api-rule") < text.index("v1-rule") and KEY not in text
    assert "api-rule" in agent.model.texts("user", 2)[-1] and agent.ui.notified("instructions in api/AGENTS.md")
    for old, new in pairwise(agent.model.requests):
        assert (new.system, new.messages[: len(old.messages)]) == (old.system, old.messages)


@pytest.mark.parametrize(
    "work",
    [
        call("write", path="api/new/b.py", content=""),
        call("edit", path="./api/a.py", oldText="1", newText="2"),
        call("ls", path="api"),
        call("bash", command="cd api&&ls"),
        call("bash", command="cat 'api/a.py' # it's here"),
        call("read", path="@api/a.py"),
        call("read", path="api/AGENTS.md"),
    ],
)
async def test_any_work_there_brings_them(folders, work):
    async with scripted_agent(folders, work, tools=["+ls"]) as agent:
        await agent.prompt("go")
    assert times(agent) == 1


async def test_a_restart_does_not_repeat_them_and_another_branch_or_session_gets_them_anew(folders):
    async with scripted_agent(folders, READ) as agent:
        await agent.prompt("go")
    async with scripted_agent(folders, continue_session=True) as agent:
        for change in (None, lambda: agent.client.move_to(None), agent.client.sessions.new_session):
            await change() if change else None
            agent.model.say(READ)
            await agent.prompt("more")
            assert times(agent) == 1


async def test_they_come_again_when_work_there_follows_a_compaction(folders):
    async with scripted_agent(folders, READ, settings={"compaction": {"keepRecentTokens": 10}}) as agent:
        await agent.prompt("go")
        await agent.prompt("filler " * 50)
        await agent.client.compact()
        await agent.prompt("other work")
        assert times(agent) == 0
        agent.model.say(READ, READ)
        await agent.prompt("back")
        assert times(agent) == 1


@pytest.mark.parametrize("before", [[READ], []], ids=["dropped", "just sent"])
async def test_a_compaction_in_the_middle_of_work_there_leaves_the_model_with_them(folders, before):
    replies = [*before, call("bash", command="seq 300"), replace(READ, input_tokens=190_000), "notes"]
    async with scripted_agent(folders, *replies, settings={"compaction": {"keepRecentTokens": 1}}) as agent:
        await agent.prompt("go")
    assert "notes" in agent.model.last_text and times(agent) == 1


async def test_a_neighbour_in_the_repository_counts_and_other_projects_do_not(folders, write):
    (folders.cwd / ".git").mkdir()
    write("node_modules/left/AGENTS.md", "foreign-rule")
    outside = write(folders.home / "other/AGENTS.md", "foreign-rule").parent
    write("web/a.js").with_name("link").symlink_to(outside)
    paths = ["../api/a.py", "../node_modules/left/a.js", "link/a", f"{outside}/a", "a\0b"]
    reads = Say(calls=[("read", {"path": path}) for path in paths])
    async with scripted_agent(folders._replace(cwd=folders.cwd / "web"), reads) as agent:
        await agent.prompt("go")
    assert (times(agent), times(agent, "foreign-rule")) == (1, 0)


@pytest.mark.parametrize("approve", [True, False])
async def test_a_link_out_of_the_project_needs_trust_and_an_import_never_leaves(folders, write, approve):
    private = write(folders.home / "private.md", "private-words")
    (folders.cwd / "api/AGENTS.override.md").symlink_to(write(folders.home / "own.md", f"linked-rule @{private}"))
    async with scripted_agent(folders, READ, READ, approve=approve) as agent:
        await agent.prompt("go")
    assert (times(agent, "linked-rule"), times(agent, "private-words")) == (approve, 0)
    [warning] = [text for text, level in agent.ui.notices if level == "warning"]
    assert ("cannot import" if approve else "not trusted") in warning


def gate(pi):
    pi.on("tool_call", lambda event, ctx: Block("No."))


@pytest.mark.parametrize("options", [{"resources": ResourceFlags(no_context_files=True)}, {"setups": [gate]}])
async def test_none_come_without_context_files_or_for_a_blocked_call(folders, options):
    async with scripted_agent(folders, READ, **options) as agent:
        await agent.prompt("go")
    assert times(agent) == 0


async def test_a_long_file_is_cut_and_a_cd_is_followed(folders, write):
    write("packages/web/AGENTS.md", "web-rule\n" * 40_000)
    async with scripted_agent(folders, call("bash", command="cd packages && touch web/a.js")) as agent:
        await agent.prompt("go")
    assert 1000 < times(agent, "web-rule") < 6000 and "Read the file for the rest" in agent.model.last_text
