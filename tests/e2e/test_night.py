"""Whole nights, with every feature and every fault. `PYTEST_NIGHTS=200 make test ARGS="-k a_night"` runs more."""

import os

import pytest

from pi_textual.runs.requests import stop_run
from tests.e2e.night import checks, faults
from tests.e2e.night.night import Night
from tests.e2e.night.processes import Processes
from tests.e2e.night.project import WINDOW, Project
from tests.e2e.night.schedule import EVENTS
from tests.fakes.model_server import APIS, ModelServer
from tests.fakes.sandbox import needs_bubblewrap


@needs_bubblewrap
@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", range(int(os.environ.get("PYTEST_NIGHTS", "3"))))
def test_a_night_ends_checked_or_with_one_question_and_nothing_is_lost(folders, monkeypatch, seed):
    ending = "question" if seed % 3 == 1 else "passed"
    with ModelServer() as server, Processes() as processes:
        server.install(folders, list(APIS)[seed % len(APIS)], contextWindow=WINDOW)
        night = Night(folders, server, Project(folders, monkeypatch), processes, seed, ending)
        try:
            night.play()
            if ending == "passed":
                checks.it_ended_with_the_check_passed(night)
            else:
                checks.it_ended_with_one_question(night)
                if seed % 2:
                    faults.kill(night)
                    checks.it_ended_with_one_question(night)
            checks.the_screen_has_the_draft_and_notes(night.user)
            checks.no_file_has_a_key(night)
            stop_run(night.user.run)
            checks.no_process_is_left(night)
        finally:
            night.close()
    checks.nothing_is_lost(night)
    checks.the_model_was_told_what_it_needs(night)
    checks.no_request_or_screen_has_a_key(night)
    checks.no_file_has_a_key(night)
    checks.pit_itself_never_failed(night)
    checks.every_feature_was_used(night)
    assert night.schedule.happened == set(EVENTS)
