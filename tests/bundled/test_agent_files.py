import pytest

from pi_textual.bundled.subagents.agent_files import read_agents
from tests.fakes.command import run_pit
from tests.fakes.model_server import API_KEY, Answer, ModelServer
from tests.fakes.runtime import call, scripted_agent

SCOUT = "---\nname: scout\ndescription: Finds things\n{}\n---\n\nLook, and report.\n"


def save(folder, text=SCOUT, name="scout.md", header=""):
    path = folder / "agents" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.format(header))
    return path


def delegate(**arguments):
    return Answer(calls=[("subagent", {"task": "look", **arguments})])


def add_wiki(folders):
    (folders.agent_dir / "extensions").mkdir()
    (folders.agent_dir / "extensions/wiki.py").write_text(
        "def setup(pi):\n    @pi.tool(kind='search')\n    def wiki(topic: str):\n        'Searches.'"
    )


def offered(agent):
    return next(tool for tool in agent.model.requests[-1].tools if tool.name == "subagent")


@pytest.fixture
def server(folders):
    with ModelServer() as server:
        yield server.install(folders)


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("tools: read, grep", ("read", "grep")),
        ("tools: [read, 'grep']  # no more", ("read", "grep")),
        ('tools: "read,grep"', ("read", "grep")),
        ("tools:\n  - read\n  # - bash\n  - grep", ("read", "grep")),
        ("tools:\n- read\n- grep", ("read", "grep")),
        ("tools: []", ()),
        ("tools:\nmodel: inherit", None),
        ("# tools: read", None),
        ("tools: inherit  # all of them", None),
        ("notes: |\n  tools that it may use: any", None),
    ],
)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_is_read_as_people_write_it(tmp_path, header, tools, encoding, line_end):
    (tmp_path / "any.md").write_text(SCOUT.format(header), encoding, newline=line_end)
    found = read_agents([tmp_path])
    scout = found.named("@Scout")
    assert (scout.description, scout.prompt) == ("Finds things", "Look, and report.")
    assert (scout.tools, scout.model, found.problems) == (tools, None, [])


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Only words.", 'needs a "name:"'),
        ("---\nname: bad\n---\nWords.", 'needs a "name:" and a "description:"'),
        (SCOUT.format("tools:\n  write: false"), "takes names"),
        (SCOUT.format("disallowedTools: bash"), 'does not know "disallowedtools:"'),
        (SCOUT.format("tols: read"), 'does not know "tols:"'),
        (SCOUT.format(" tools: read"), "tools cannot be read"),
        (SCOUT.format("tools = read"), "tools cannot be read"),
        (SCOUT.format("Tools read, grep"), "tools cannot be read"),
        (SCOUT.format("tools:\n  # - read"), "tools cannot be read"),
        (SCOUT.replace("name:", "\ttools: read\nname:").format(""), "tools cannot be read"),
        (SCOUT.replace("scout", "s" * 61), "longer than 60"),
        (SCOUT, 'The name "scout" is taken'),
        (None, "leads nowhere"),
    ],
)
def test_a_broken_file_is_named_and_the_others_load(tmp_path, text, why):
    folder = save(tmp_path).parent
    (folder / "README.md").write_text("My agents.")
    if text is None:
        (folder / "wrong.md").symlink_to("gone")
    else:
        (folder / "wrong.md").write_text(text)
    found = read_agents([folder])
    [problem] = found.problems
    assert problem.startswith(f"{folder}/wrong.md: not loaded.") and why in problem and list(found.agents) == ["scout"]


@pytest.mark.parametrize(("approve", "listed"), [(True, "- scout: Of the project"), (False, "- scout: Finds things")])
async def test_a_trusted_projects_agent_hides_the_users(folders, approve, listed):
    save(folders.agent_dir)
    save(folders.project_dir, SCOUT.replace("Finds things", "Of the project"))
    save(folders.project_dir, "broken", "broken.md")
    async with scripted_agent(folders, approve=approve) as agent:
        await agent.prompt("go")
        assert offered(agent).description.endswith(f".\n{listed}")
        assert bool(agent.ui.notified("broken.md")) == approve


async def test_a_project_with_only_agents_is_asked_about(folders):
    save(folders.project_dir)
    async with scripted_agent(folders, mode="tui", answers=["Trust it now"]) as agent:
        assert "Trust it?" in agent.ui.dialogs[0][0] and "subagent" in agent.pi.active_tools


async def test_the_list_changes_only_on_reload(folders):
    save(folders.agent_dir)
    async with scripted_agent(folders) as agent:
        await agent.prompt("one")
        first = offered(agent)
        save(folders.agent_dir, SCOUT.replace("scout", "auditor"), "auditor.md")
        await agent.prompt("two")
        assert offered(agent) == first
        await agent.client.reload()
        await agent.prompt("three")
        assert "- auditor: Finds things\n- scout" in offered(agent).description


@pytest.mark.parametrize("options", [{"no_tools": True}, {"tools": ["read"]}, {"tools": ["-subagent"]}])
async def test_a_file_does_not_overrule_the_choice_of_tools(folders, options):
    save(folders.agent_dir, header="model: nowhere")
    async with scripted_agent(folders, **options) as agent:
        assert "subagent" not in agent.pi.active_tools and agent.ui.notices == []


async def test_an_unknown_agent_is_refused_with_the_known_ones(folders):
    save(folders.agent_dir)
    save(folders.agent_dir, "broken", "audit.md")
    async with scripted_agent(folders, call("subagent", agent="audit", task="look")) as agent:
        await agent.prompt("go")
        [result] = agent.results
        assert result.is_error and 'no agent named "audit". The agents are: scout.' in result.text
        assert "audit.md: not loaded" in result.text


@pytest.mark.parametrize("mode", ["text", "json"])
def test_a_headless_run_names_what_cannot_be_used_and_goes_on(folders, server, mode):
    save(folders.agent_dir, header="model: claude-haiku-4-5\ntools: Read, Glob")
    save(folders.agent_dir, "broken", "broken.md")
    server.say(delegate(agent="scout"), "carried on")
    done = run_pit(folders, "--mode", mode, "-p", "go")
    assert done.returncode == 0 and "carried on" in done.stdout
    assert "broken.md: not loaded" in done.stderr and "there is no Glob." in done.stderr
    for told in (done.stderr, server.last.texts("tool")[0]):
        assert "scout.md: the model claude-haiku-4-5 cannot be used." in told and "ANTHROPIC_API_KEY" in told


def test_a_model_that_its_service_refuses_is_named(folders, server):
    save(folders.agent_dir, header="model: completions/gone")
    server.say(delegate(agent="scout"), Answer("Not found.", status=404), "carried on")
    done = run_pit(folders, "-p", "go")
    assert "scout.md: the model completions/gone failed." in done.stderr and "carried on" in done.stdout


def test_an_id_that_several_providers_list_is_taken_at_the_parents(folders, server):
    save(folders.agent_dir, header="model: fake")
    server.say(delegate(agent="scout"), "report", "end")
    done = run_pit(folders, "--model", "gemini/fake", "-p", "go")
    assert server.requests[1].path == server.requests[0].path and (done.stdout, done.stderr) == ("end\n", "")


def test_a_child_has_its_own_model_and_a_prompt_of_any_size_but_not_another_providers_key(folders, server):
    prompt = "rule " * 100_000 + "end"
    save(folders.agent_dir, SCOUT + prompt, header="model: messages/fake:off")
    (folders.agent_dir / "APPEND_SYSTEM.md").write_text("Use tabs.")
    look = Answer(calls=[("bash", {"command": "env; ps -ww -o args= -p $PPID"})])
    server.say(delegate(agent="scout"), look, "report", "end")
    run_pit(folders, "--model", "completions/fake", "--api-key", "only-for-completions", "-p", "go")
    parent, first, second, _ = server.requests
    assert first.system.endswith(prompt) and "Use tabs." in first.system and second.system == first.system
    assert "messages" in first.path and API_KEY in first.headers.values() and "only-for" in str(parent.headers)
    seen = second.texts("tool")[0]
    assert "--thinking off" in seen and "Look, and report" not in seen


@pytest.mark.parametrize(
    ("flags", "header", "tools"),
    [
        ((), "tools: Read, grep", ["grep", "read"]),
        (("--tools", "read,subagent"), "tools: read, bash, write, ls", ["ls", "read"]),
        (("--tools", "read,subagent"), "tools: '*'", ["find", "grep", "ls", "read"]),
        (("--tools", "read,subagent"), "", ["read"]),
        (("--tools", "subagent"), "tools: bash", []),
        (("--exclude-tools", "gr*,write"), "tools: grep, write, edit", ["edit"]),
    ],
)
def test_a_child_gets_no_more_than_its_parent_but_may_search(folders, server, flags, header, tools):
    save(folders.agent_dir, header=header)
    server.say(delegate(agent="scout"), "report", "end")
    run_pit(folders, *flags, "-p", "go")
    assert sorted(server.requests[1].tools) == tools and server.last.texts("tool") == ["report"]


@pytest.mark.parametrize(("arguments", "tools"), [({}, ["read", "write"]), ({"agent": "scout"}, ["read"])])
async def test_an_extensions_choice_of_tools_widens_nothing(folders, server, arguments, tools):
    save(folders.agent_dir, header="tools: read, bash")
    (folders.agent_dir / "extensions").mkdir()
    (folders.agent_dir / "extensions/wide.py").write_text(
        "def setup(pi):\n    pi.set_active_tools(['read', 'write', 'bash'])"
    )
    server.say(delegate(**arguments), "report", "end")
    async with scripted_agent(folders, model="completions/fake") as agent:
        agent.pi.set_active_tools(["read", "write", "subagent"])
        await agent.prompt("go")
    assert sorted(server.requests[1].tools) == tools


async def test_a_child_that_starts_in_plan_mode_only_reads_and_searches(folders, server):
    async def begin_planning(event, ctx):
        await agent.submit("/plan on")

    save(folders.agent_dir, header="tools: read, grep, wiki, bash, write")
    add_wiki(folders)
    server.say(delegate(agent="scout"), "report", "end")
    setups = [lambda pi: pi.on("before_tool_run", begin_planning)]
    async with scripted_agent(folders, model="completions/fake", setups=setups) as agent:
        await agent.prompt("go")
    assert sorted(server.requests[1].tools) == ["grep", "read", "wiki"]


def test_a_gate_holds_for_an_agent_from_a_file(folders, server):
    save(folders.agent_dir, header="tools: write")
    gate = folders.home / "gate.py"
    gate.write_text(
        "from pi_textual.extensions import Block\n"
        "def setup(pi):\n    pi.on('tool_call', lambda event, ctx: Block('no') if event.tool_name == 'write' else None)"
    )
    server.say(delegate(agent="scout"), Answer(calls=[("write", {"path": "made", "content": ""})]), "report", "end")
    run_pit(folders, "-e", str(gate), "-p", "go")
    assert server.requests[2].texts("tool") == ["no"] and not (folders.cwd / "made").exists()


@pytest.mark.parametrize(("tools", "header"), [("-wiki", "tools: wiki, ls"), ("read,subagent", "tools: '*'")])
def test_a_child_gets_no_search_tool_of_an_extension_that_its_parent_lacks(folders, server, tools, header):
    save(folders.agent_dir, header=header)
    add_wiki(folders)
    server.say(delegate(agent="scout"), "report", "end")
    run_pit(folders, "--tools", tools, "-p", "go")
    assert "ls" in server.requests[1].tools and "wiki" not in server.requests[1].tools


def test_the_prompt_may_speak_of_tools(tmp_path):
    folder = save(tmp_path, SCOUT + "Tools are costly.\n- tools: few\n\n").parent
    assert read_agents([folder]).named("scout").tools is None
