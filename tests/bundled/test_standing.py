import asyncio

import pytest

from pi_textual.bundled.standing.questions import closing_question
from pi_textual.extensions import ProviderError
from tests.fakes.runtime import Say, call, scripted_agent, until


@pytest.mark.parametrize(
    "answer, question",
    [
        ("I found two. Which shall I keep?", "I found two. Which shall I keep?"),
        ("Done so far.\n\n**Shall I go on?**\n", "Shall I go on?"),
        ("Which one?\n\n1. Postgres. It is there.\n2. SQLite", "Which one?"),
        ("Two things:\n- Is v1 still used?\n- The port", "- Is v1 still used?"),
        ("Should I drop it? Let me know.", "Should I drop it? Let me know."),
        ("Drop it? (yes/no)", "Drop it? (yes/no)"),
        ("Which?\n1. A\n   It is quick.\n2. B\n\nI recommend 1.", "Which?"),
        ("Which?\n\n**Option A:** quick.\n**Option B:** safe.", "Which?"),
        ("Which?\n\n| A | B |\n|---|---|", "Which?"),
        ("Shall I run this?\n```\nrm x\n```", "Shall I run this?"),
        ("Want me to delete it? This cannot be undone.", "Want me to delete it? This cannot be undone."),
        ("Commit it? 🙂", "Commit it? 🙂"),
        ("Postgres vs. SQLite, e.g. for tests?!", "Postgres vs. SQLite, e.g. for tests?!"),
        ("**What changed?**\n- the parser", None),
        ("要继续吗？", "要继续吗？"),
        ("Why did it fail? The cache was stale.", None),
        ("Was it the cache?\n\nYes. It is mended.", None),
        ("## What changed?\n\n- the parser\n- the tests", None),
        ("The pattern is now `colou?`", None),
        ("Try this:\n```\nok?\n```", None),
        ("See https://example.com/?q=1", None),
        ("All pass. Let me know if you need more.", None),
        ("", None),
    ],
)
def test_an_answer_that_ends_by_asking_is_told_from_one_that_does_not(answer, question):
    assert closing_question(answer) == question


async def test_a_question_in_prose_needs_the_user(folders):
    async with scripted_agent(folders, "Two ways. Which do you want?", mode="tui") as agent:
        await agent.prompt("go")
        assert agent.ui.titles[-1].startswith("needs you") and agent.ui.alerts == [
            "project · Two ways. Which do you want?"
        ]
        await agent.prompt("the first")
        assert agent.ui.titles[-1].startswith("done")


async def test_open_todos_need_the_user_but_hold_no_process_once_they_are_old_news(folders):
    async with scripted_agent(folders, call("todo", action="create", subject="Migrate"), mode="tui") as agent:
        await agent.prompt("go")
        standing = await agent.client.extensions.standing()
        assert (standing["state"], standing["is_waiting"]) == ("needs you", True)
        assert agent.ui.alerts == ["project · Stopped with 1 todo open. Next: Migrate"]
    async with scripted_agent(folders, mode="tui", continue_session=True) as agent:
        standing = await agent.client.extensions.standing()
        assert (standing["state"], standing["is_waiting"]) == ("needs you", False) and not agent.ui.alerts


async def test_the_state_is_known_with_every_extension_off(folders):
    hold = asyncio.Event()
    async with scripted_agent(folders, Say(hold=hold), mode="tui", settings={"extensions": ["!builtin:*"]}) as agent:
        await agent.submit("the job")
        await until(lambda: agent.model.requests)
        standing = await agent.client.extensions.standing()
        assert (standing["state"], standing["text"]) == ("working", "the job") and not agent.ui.titles
        hold.set()


@pytest.mark.parametrize("reply", ["Which do you want?", Say(error=ProviderError("The key was refused."))])
async def test_what_a_run_ended_on_is_known_after_a_reload_and_a_restart(folders, reply):
    async with scripted_agent(folders, reply, mode="tui") as agent:
        await agent.prompt("go")
        before = await agent.client.extensions.standing()
        await agent.client.reload()
        assert await agent.client.extensions.standing() | {"since": 0} == before | {"since": 0}
    async with scripted_agent(folders, mode="tui", continue_session=True) as agent:
        after = await agent.client.extensions.standing()
    assert (after["state"], after["text"], after["is_waiting"]) == ("needs you", before["text"], False)


async def test_the_users_own_command_is_work(folders):
    async with scripted_agent(folders, mode="tui") as agent:
        await agent.client.run_shell("true")
        await until(lambda: len(agent.ui.titles) == 3)
        assert agent.ui.titles[1].startswith("working") and not agent.ui.alerts


@pytest.mark.parametrize("answer", ["Re #1: that", "that"])
async def test_after_an_answer_the_job_in_hand_is_still_the_prompt(folders, answer):
    question, held = call("pin_for_user", action="pin", level="action", text="Which?"), Say(hold=asyncio.Event())
    resolve = call("pin_for_user", action="unpin", id=1)
    async with scripted_agent(folders, question, "Asked.", resolve, held, mode="tui") as agent:
        await agent.prompt("mend the basket")
        await agent.submit(answer)
        await until(lambda: len(agent.model.requests) == 4)
        standing = await agent.client.extensions.standing()
        assert (standing["state"], standing["text"]) == ("working", "mend the basket")
