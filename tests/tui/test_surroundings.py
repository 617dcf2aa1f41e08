"""The banner, the rule above the editor, and the report of background work."""

from tests.fakes.model_server import Answer
from tests.fakes.tui import open_pit


async def test_the_banner_names_the_skills_of_the_user_and_not_those_that_come_with_pit(folders):
    skill = folders.agent_dir / "skills/deploy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\ndescription: Deploys.\n---\n")
    async with open_pit(folders) as pit:
        assert "sticky" not in await pit.see("deploy")
    async with open_pit(folders, verbose=True) as pit:
        await pit.see("sticky-basics")


async def test_a_run_that_waits_for_a_job_does_not_look_idle(folders):
    job = Answer(calls=[("bash", {"command": "sleep 600", "background": True})])
    async with open_pit(folders, job) as pit:
        await pit.ask("go")
        assert "esc to stop" in await pit.see("Waiting for background work")
        await pit.press("escape")
        await pit.until(lambda: "Waiting for" not in pit.screen)
        assert not pit.client.snapshot.jobs


async def test_the_answer_of_a_background_subagent_has_one_heading(folders):
    task = Answer(calls=[("subagent", {"task": "look", "name": "audit", "background": True})])
    async with open_pit(folders, task, tools=["subagent"]) as pit:
        await pit.ask("go")
        assert "Subagent @audit" not in await pit.see("◆ @audit finished")
