import json
import re
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.fakes.runtime import scripted_agent


async def system_prompt(folders, **options):
    async with scripted_agent(folders, **options) as agent:
        await agent.prompt("go")
    return agent.model.requests[0].system, agent.session


async def test_the_date_is_that_of_the_sessions_start_after_a_resume_and_in_a_fork(folders):
    first, session = await system_prompt(folders)
    today = datetime.fromisoformat(session.header["timestamp"]).astimezone().date()
    assert f"Session started: {today}\nOS: {'macOS' if sys.platform == 'darwin' else 'Linux'}\n" in first
    noon = json.dumps(datetime(2020, 2, 3, 12).astimezone().isoformat())
    session.path.write_text(re.sub(r'(?<="timestamp":) ?"[^"]*"', noon, session.path.read_text()))
    for options in ({"continue_session": True}, {"fork": str(session.path)}):
        assert (await system_prompt(folders, **options))[0] == first.replace(f": {today}", ": 2020-02-03")


@pytest.mark.parametrize("mode, is_alone", [("tui", False), ("rpc", False), ("print", True), ("json", True)])
async def test_it_says_when_nobody_can_answer(folders, mode, is_alone):
    assert ("Nobody can answer" in (await system_prompt(folders, mode=mode))[0]) == is_alone


async def test_the_manual_is_where_it_says(folders):
    prompt, _ = await system_prompt(folders)
    folder, advice = re.search(r"manual is in (.*?)\. (.*)", prompt).groups()
    pages = re.findall(r"\S+\.md", advice)
    assert pages and all((Path(folder) / page).is_file() for page in pages)


@pytest.mark.parametrize("tools, is_named", [(["read"], True), (["bash"], True), (["write"], False)])
async def test_the_manual_is_named_only_to_a_model_that_can_read(folders, tools, is_named):
    assert ("manual is in" in (await system_prompt(folders, tools=tools))[0]) == is_named


async def test_the_manual_is_not_added_to_the_users_own_prompt(folders):
    (folders.agent_dir / "SYSTEM.md").write_text("You review code.")
    assert "manual is in" not in (await system_prompt(folders))[0]


async def test_a_skill_that_is_off_is_named_nowhere(folders):
    async with scripted_agent(folders, settings={"skills": ["!sticky-basics"]}) as agent:
        await agent.prompt("go")
    request = agent.model.requests[0]
    assert "sticky-decisions" in request.system and "sticky-basics" not in f"{request.system}{request.tools}"


async def test_an_import_gives_no_key_away(folders):
    key = "sk-0123456789abcdef0123"
    (folders.cwd / "AGENTS.md").write_text("@setup.md")
    (folders.cwd / "setup.md").write_text(f"A_API_KEY={key}")
    assert "A_API_KEY=[masked key" in (await system_prompt(folders, env={"A_API_KEY": key}))[0]
