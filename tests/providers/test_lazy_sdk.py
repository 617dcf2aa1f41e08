import subprocess
import sys

import pytest

SCRIPT = """
import inspect, os, sys
from pi_textual.providers.lazy_sdk import import_sdk

finders, environment = list(sys.meta_path), dict(os.environ)
sdk = import_sdk({package!r})
getattr(sdk, {client!r})(api_key="key")
few = len(sys.modules)
inspect.getmodule(compile("", "nowhere", "exec"))
assert len(sys.modules) == few and not [name for name in sys.modules if name.partition(".")[0] == {package!r}]
assert (sys.meta_path, dict(os.environ)) == (finders, environment)

import {package} as theirs

assert len(sys.modules) > few + 300, "the whole SDK was loaded from the start"
theirs.api_key = "their own"
assert sdk.types.ErrorObject is not theirs.types.ErrorObject and not hasattr(sdk, "NoSuchName")
assert theirs.api_key == "their own" != getattr(sdk, "api_key", None)
"""


@pytest.mark.parametrize("package, client", [("anthropic", "AsyncAnthropic"), ("openai", "AsyncOpenAI")])
def test_pits_copy_of_an_sdk_loads_in_part_and_leaves_the_real_one_alone(package, client):
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT.format(package=package, client=client)], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_unused_parts_of_anthropics_sdk_load_only_if_they_are_asked_for():
    script = """
import sys
from pi_textual.providers.lazy_sdk import import_sdk

import_sdk("anthropic").AsyncAnthropic(api_key="key", open_telemetry=False)
assert len([name for name in sys.modules if name.startswith("_pit_anthropic.types.")]) < 100
assert sys.modules["_pit_anthropic._error_classes"].first_non_empty_string("", "a") == "a"
sys.modules["_pit_anthropic._base_client"].finish_api_call_span()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "TypeError: finish_api_call_span() missing" in done.stderr
