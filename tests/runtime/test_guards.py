"""No tool runs while something that may have been a guard is missing."""

import pytest

from pi_textual.base.errors import PitError
from tests.fakes.command import run_pit
from tests.fakes.model_server import Answer
from tests.fakes.runtime import call, scripted_agent

GATE = 'export default (pi) => pi.on("tool_call", () => ({ block: true }));'
BROKEN = "import no_such_module"
KEEP_OFF, THIS_TIME, ALWAYS = range(3)


def put(folders, files):
    for name, content in files.items():
        (path := folders.agent_dir / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def app(folders, *answers, **options):
    return scripted_agent(folders, mode="tui", answers=answers, **options)


async def tools_run(agent):
    agent.model.say(call("bash", command="true"))
    await agent.prompt("go")
    return not agent.results[-1].is_error


LAPSES = {
    "gate.py": {"extensions/gate.py": BROKEN},
    "setup.py": {"extensions/setup.py": "def setup(pi): 1 / 0"},
    "gate.ts": {"extensions/gate.ts": GATE},
    "wide.js": {"extensions/wide.js": GATE.encode("utf-16")},
    "folder": {"extensions/folder/index.ts": "", "extensions/folder/src/hooks.ts": GATE},
    "outer.ts": {"extensions/outer.ts": 'export { default } from "../lib/gate.js";', "lib/gate.ts": GATE},
    "packed.ts": {"pack/extensions/packed.ts": GATE, "settings.json": '{"packages": ["pack"]}'},
    "gone.py": {"settings.json": '{"extensions": ["gone.py"]}'},
    "npm:absent": {"settings.json": '{"packages": ["npm:absent"]}'},
    "settings.json": {"settings.json": '{"maxCost": 1 "x"}'},
    "defaultTools": {"settings.json": '{"defaultTools": "read"}'},
    "maxTime": {"settings.json": '{"maxTime": "a while"}'},
}


@pytest.mark.parametrize("name", LAPSES)
async def test_headless_pit_does_not_start_and_the_app_asks(folders, name):
    put(folders, LAPSES[name])
    for mode in ("print", "rpc"):
        with pytest.raises(PitError, match=name):
            async with scripted_agent(folders, mode=mode):
                pass
    for answer in (None, KEEP_OFF, THIS_TIME):
        async with app(folders, answer, faulty=True) as agent:
            [(question, _)] = agent.ui.dialogs
            assert name in question and await tools_run(agent) == (answer == THIS_TIME)
            assert (agent.ui.statuses.get("guards") == "tools off") == (answer != THIS_TIME)


@pytest.mark.parametrize(
    "files",
    [
        {"extensions/plain.ts": "const calls = message.tool_calls;"},
        {"extensions/folder/index.ts": "", "extensions/folder/node_modules/other/index.js": GATE},
        {"settings.json": '{"packages": [{"source": "npm:absent", "extensions": []}]}'},
        {"settings.json": '{"theme": 3, "maxTime": "off", "skills": ["gone"], // fine\n}'},
    ],
)
async def test_what_cannot_be_a_guard_stops_nothing(folders, files):
    put(folders, files)
    async with scripted_agent(folders) as agent:
        assert await tools_run(agent)


@pytest.mark.parametrize("name", ["gate.py", "gate.ts", "folder"])
def test_the_command_exits_2_and_its_advice_works(folders, server, name):
    put(folders, LAPSES[name])
    done = run_pit(folders, "-p", "go")
    assert done.returncode == 2 and not server.requests
    entry = done.stderr.split("To switch it off, add ")[1].split()[0]
    put(folders, {"settings.json": f'{{"extensions": [{entry}]}}'})
    assert run_pit(folders, "-p", "go").returncode == 0


async def test_the_answer_for_a_typescript_gate_is_remembered_until_it_changes(folders):
    put(folders, LAPSES["gate.ts"])
    async with app(folders, ALWAYS):
        pass
    async with scripted_agent(folders, mode="print") as agent:
        assert await tools_run(agent)
    put(folders, {"extensions/gate.ts": f"{GATE} // stricter"})
    async with app(folders) as agent:
        assert not await tools_run(agent)


async def test_reload_asks_each_time_that_an_extension_breaks(folders):
    async with app(folders, faulty=True) as agent:
        for source, answer, runs in [
            (BROKEN, KEEP_OFF, False),
            (BROKEN, THIS_TIME, True),
            (BROKEN, None, True),
            ("def setup(pi): pass", None, True),
            (BROKEN, None, False),
        ]:
            put(folders, {"extensions/gate.py": source})
            agent.ui.answers.extend([] if answer is None else [answer])
            await agent.client.reload()
            assert await tools_run(agent) == runs
        assert len(agent.ui.dialogs) == 3


async def test_settings_that_break_later_stay_in_force(folders):
    async with app(folders, settings={"defaultTools": ["read"]}) as agent:
        put(folders, {"settings.json": "{oops"})
        await agent.client.reload()
        assert "bash" not in agent.pi.active_tools and agent.ui.notified("stay in force") and not agent.ui.dialogs


async def test_a_subagent_inherits_the_agreement(folders, server):
    put(folders, LAPSES["gate.py"])
    server.say(Answer(calls=[("subagent", {"task": "it"})]), "report")
    async with app(folders, THIS_TIME, model="completions/fake", tools=["+subagent"], faulty=True) as agent:
        await agent.prompt("go")
        assert agent.results[0].text == "report"


async def test_an_unreadable_trust_file_neither_trusts_nor_drops_a_project(folders):
    put(folders, {"trust.json": "{oops", "settings.json": '{"defaultProjectTrust": "always"}'})
    (folders.project_dir / "extensions").mkdir(parents=True)
    with pytest.raises(PitError, match=r"trust\.json"):
        async with scripted_agent(folders):
            pass


async def test_an_exclusion_that_matches_nothing_is_reported(folders):
    async with scripted_agent(folders, exclude_tools=["Bash", "wr*"]) as agent:
        assert [message.split(".")[0] for message, _ in agent.ui.notices] == [
            "--exclude-tools: there is no tool named Bash"
        ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"defaultProvider": "groq", "defaultModel": "big"}, ("groq/big", "GROQ_API_KEY")),
        ({"defaultProvider": "nobody"}, ("nobody",)),
        ({"defaultModel": "no-such-model"}, ("no-such-model",)),
        ({"enabledModels": ["groq/*"]}, ("groq/*",)),
        ({"defaultProvider": "scripted", "defaultModel": "alpha"}, ()),
    ],
)
async def test_a_default_model_that_cannot_be_used_is_named_with_the_reason(folders, settings, words):
    async with scripted_agent(folders, model=None, settings=settings) as agent:
        notice = agent.ui.notified("Using scripted/alpha in place of") or ""
        assert bool(notice) == bool(words) and all(word in notice for word in words)


@pytest.mark.parametrize("name", ["extensions/gate.py", "extensions/folder", "extensions", "settings.json"])
async def test_a_link_that_leads_nowhere_may_have_been_a_guard(folders, name):
    (link := folders.agent_dir / name).parent.mkdir(exist_ok=True)
    link.symlink_to(folders.home / "moved")
    async with app(folders, model=None) as agent:
        assert f"{link} " in agent.ui.dialogs[0][0] and not await tools_run(agent)
        assert bool(agent.ui.notified("Using scripted/alpha")) == (name == "settings.json")
