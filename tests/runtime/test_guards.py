"""No tool runs while something that may have been a guard is missing."""

import pytest

from pi_textual.base.errors import PitError
from tests.fakes.command import run_pit
from tests.fakes.model_server import Answer
from tests.fakes.runtime import call, scripted_agent

GATE = 'export default (pi) => pi.on("tool_call", () => ({ block: true }));'
BROKEN = "import no_such_module"
KEEP_OFF, THIS_TIME, ALWAYS = range(3)


def put(places, files):
    for name, content in files.items():
        (path := places.agent_dir / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def app(places, *answers, **options):
    return scripted_agent(places, mode="tui", answers=answers, **options)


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
async def test_headless_pit_does_not_start_and_the_app_asks(places, name):
    put(places, LAPSES[name])
    for mode in ("print", "rpc"):
        with pytest.raises(PitError, match=name):
            async with scripted_agent(places, mode=mode):
                pass
    for answer in (None, KEEP_OFF, THIS_TIME):
        async with app(places, answer, faulty=True) as agent:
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
async def test_what_cannot_be_a_guard_stops_nothing(places, files):
    put(places, files)
    async with scripted_agent(places) as agent:
        assert await tools_run(agent)


@pytest.mark.parametrize("name", ["gate.py", "gate.ts", "folder"])
def test_the_command_exits_2_and_its_advice_works(places, server, name):
    put(places, LAPSES[name])
    done = run_pit(places, "-p", "go")
    assert done.returncode == 2 and not server.requests
    entry = done.stderr.split("To switch it off, add ")[1].split()[0]
    put(places, {"settings.json": f'{{"extensions": [{entry}]}}'})
    assert run_pit(places, "-p", "go").returncode == 0


async def test_the_answer_for_a_typescript_gate_is_remembered_until_it_changes(places):
    put(places, LAPSES["gate.ts"])
    async with app(places, ALWAYS):
        pass
    async with scripted_agent(places, mode="print") as agent:
        assert await tools_run(agent)
    put(places, {"extensions/gate.ts": f"{GATE} // stricter"})
    async with app(places) as agent:
        assert not await tools_run(agent)


async def test_reload_asks_each_time_that_an_extension_breaks(places):
    async with app(places, faulty=True) as agent:
        for source, answer, runs in [
            (BROKEN, KEEP_OFF, False),
            (BROKEN, THIS_TIME, True),
            (BROKEN, None, True),
            ("def setup(pi): pass", None, True),
            (BROKEN, None, False),
        ]:
            put(places, {"extensions/gate.py": source})
            agent.ui.answers.extend([] if answer is None else [answer])
            await agent.client.reload()
            assert await tools_run(agent) == runs
        assert len(agent.ui.dialogs) == 3


async def test_settings_that_break_later_stay_in_force(places):
    async with app(places, settings={"defaultTools": ["read"]}) as agent:
        put(places, {"settings.json": "{oops"})
        await agent.client.reload()
        assert "bash" not in agent.pi.active_tools and agent.ui.notified("stay in force") and not agent.ui.dialogs


async def test_a_subagent_inherits_the_agreement(places, server):
    put(places, LAPSES["gate.py"])
    server.say(Answer(calls=[("subagent", {"task": "it"})]), "report")
    async with app(places, THIS_TIME, model="completions/fake", tools=["+subagent"], faulty=True) as agent:
        await agent.prompt("go")
        assert agent.results[0].text == "report"


async def test_an_unreadable_trust_file_neither_trusts_nor_drops_a_project(places):
    put(places, {"trust.json": "{oops", "settings.json": '{"defaultProjectTrust": "always"}'})
    (places.project_dir / "extensions").mkdir(parents=True)
    with pytest.raises(PitError, match=r"trust\.json"):
        async with scripted_agent(places):
            pass


async def test_an_exclusion_that_matches_nothing_is_reported(places):
    async with scripted_agent(places, exclude_tools=["Bash", "wr*"]) as agent:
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
async def test_a_default_model_that_cannot_be_used_is_named_with_the_reason(places, settings, words):
    async with scripted_agent(places, model=None, settings=settings) as agent:
        notice = agent.ui.notified("Using scripted/alpha in place of") or ""
        assert bool(notice) == bool(words) and all(word in notice for word in words)


@pytest.mark.parametrize("name", ["extensions/gate.py", "extensions/folder", "extensions", "settings.json"])
async def test_a_link_that_leads_nowhere_may_have_been_a_guard(places, name):
    (link := places.agent_dir / name).parent.mkdir(exist_ok=True)
    link.symlink_to(places.home / "moved")
    async with app(places, model=None) as agent:
        assert f"{link} " in agent.ui.dialogs[0][0] and not await tools_run(agent)
        assert bool(agent.ui.notified("Using scripted/alpha")) == (name == "settings.json")
