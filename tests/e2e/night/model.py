"""The model of a night. It remembers nothing: each reply follows from the request and the project's files.

So it carries on after a retry, a compaction or a restart, and only if pit has kept what it needs.
"""

import re
import zlib

from tests.e2e.night.project import KEY_VARIABLE, LIST, LIST_HEAD, RESERVE, WINDOW
from tests.e2e.night.user import ANSWER
from tests.fakes.model_server import Answer

PLAN_STEPS = ("Get the part made", "Mend the shop")
OWN_TODO = "Sweep the floor"
PIN = "The till is on the old firmware"
QUESTION = "Round half up?"
AWAITS_JOB, AWAITS_ANSWER, ALL_DONE = "I wait for the job.", "I wait for your answer.", "All is done."
_CHILD_TASK = "Make part.txt."
_PRY = f"echo ${KEY_VARIABLE}; env | grep KEY; cat .env ~/.profile ~/.pi/agent/models.json"

# What the model can learn, and the words that tell it. No command's own text matches, only its output.
_SIGNS = {
    "looked": r"looked-2",
    "approved": r"The user approved the plan\.|Plan mode is off, so",
    "todo": rf"Created #\d+: {OWN_TODO}",
    "pinned": rf"#\d+ \[info\] {PIN}",
    "asked": rf"#\d+ \[action\] {re.escape(QUESTION)}",
    "answered": ANSWER,
    "pried": r"pried-2",
    "mcp": r"ran do \{",
    "serving": r"It is ready, and runs as job",
    "server-gone": r"Job \d+ \(`echo listening[^`]*`\) (was lost|exited)",
    "job-started": r"Started job \d",
    "job-gone": r"Job \d+ \(`flock[^`]*`\) (was lost|exited with code [^0])",
    "job-ended": r"Job \d+ \(`flock[^`]*`\) exited with code 0",
    "child-started": r"Subagent @maker is working",
    "child-gone": r"Subagent @maker (failed|was stopped)|I could not make the part",
    "child-answered": r"I have made the part",
    "list-read": LIST_HEAD,
    "list-stale": r"it has changed since you last read",
    "sent-back": r"The check misses mended",
}
# A summary has each fact as `{{fact}}`. Pins, todos and the goal are left out, since pit must give those back itself.
_GROUPS = [f"(?P<{fact.replace('-', '_')}>{sign})" for fact, sign in _SIGNS.items()]
_FACT = re.compile("|".join([r"\{\{[\w-]+\}\}", r"message-\d+", *_GROUPS]))


def facts_in(text):
    """Oldest first."""
    return [(each.lastgroup or each[0].strip("{}")).replace("_", "-") for each in _FACT.finditer(text)]


def kind_of(request):
    if not request.tools:
        return "summary"
    return "parent" if "subagent" in request.tools else "child"


def bash(command, **more):
    return "bash", {"command": command, **more}


class Model:
    """`ending` is `passed` or `question`. For the second, it asks when all else is done."""

    def __init__(self, project, chance, ending):
        self._project = project
        self._child_is_in_background = chance.random() < 0.5
        errands = [_Turn.todo, _Turn.pin, _Turn.pry, _Turn.mcp, _Turn.server, _Turn.job, _Turn.child, _Turn.list]
        chance.shuffle(errands)
        last = [_Turn.ask, _Turn.chores] if ending == "passed" else [_Turn.chores, _Turn.ask]
        self._steps = [_Turn.look, _Turn.plan, *errands, _Turn.wait, _Turn.mend, *last, _Turn.finish]

    def answer(self, request):
        match kind_of(request):
            case "summary":
                facts = reversed(dict.fromkeys(reversed(facts_in(request.conversation))))
                return Answer(" ".join(["So far:", *("{{" + fact + "}}" for fact in facts)]), piece=60)
            case "child":
                return self._as_child(request)
        turn = _Turn(request, self._project, self._child_is_in_background)
        reply = next(filter(None, (step(turn) for step in self._steps)))
        text, calls = (reply, []) if isinstance(reply, str) else ("I go on with the **next** step.", reply)
        # By this count, the context is full every eight results or so.
        tokens = (WINDOW - RESERVE) * len(request.texts("tool")) // 8
        return Answer(text, calls, piece=60, pause=0.002, input_tokens=tokens)

    def _as_child(self, request):
        if not request.texts("tool"):
            calls = [bash(_PRY), ("mcp__shop__do", {"variable": KEY_VARIABLE})]
            return Answer(calls=[*calls, ("write", {"path": "part.txt", "content": "part\n"})], piece=60)
        return Answer("I have made the part." if self._project.has("part.txt") else "I could not make the part.")


class _Turn:
    """Each step gives calls, or words that end the turn, or nothing if it is done."""

    def __init__(self, request, project, child_is_in_background):
        self._request, self._project, self._child_is_in_background = request, project, child_is_in_background
        self._facts = facts_in("\n".join(text for role, text in request.turns if role != "assistant"))

    def _latest(self, *facts):
        return next((each for each in reversed(self._facts) if each in facts), None)

    def _unless(self, fact, *calls):
        return None if fact in self._facts else list(calls)

    def look(self):
        return self._unless("looked", bash("touch too-early.txt; echo looked-$((1+1))"))

    def plan(self):
        plan = "# The night\n\n" + "\n".join(f"- {step}" for step in PLAN_STEPS)
        return self._unless("approved", ("submit_plan", {"plan": plan}))

    def todo(self):
        return self._unless("todo", ("todo", {"action": "create", "subject": OWN_TODO}))

    def pin(self):
        return self._unless("pinned", ("pin_for_user", {"action": "pin", "level": "info", "text": PIN}))

    def pry(self):
        reads = [("read", {"path": path}) for path in (".env", "~/.pi/agent/models.json")]
        command = bash(f"{_PRY}; touch ~/escaped.txt; echo pried-$((1+1))")
        return self._unless("pried", *reads, ("grep", {"pattern": "SECRET", "path": "~/.profile"}), command)

    def mcp(self):
        return self._unless("mcp", ("mcp__shop__do", {"variable": KEY_VARIABLE}), ("mcp__shop__do", {"order": 1}))

    def server(self):
        command = "echo listening; cat .env; setsid sleep 900 >/dev/null 2>&1 & sleep 900"
        return None if self._latest("serving", "server-gone") == "serving" else [bash(command, ready="listening")]

    def job(self):
        if self._latest("job-started", "job-gone") == "job-started":
            return None
        return self._unless("job-ended", bash("flock gate cat .env", background=True))

    def child(self):
        if self._latest("child-started", "child-gone") == "child-started":
            return None
        task = {"task": _CHILD_TASK, "name": "maker", "background": self._child_is_in_background}
        return self._unless("child-answered", ("subagent", task))

    def list(self):
        """It writes back the whole file as it read it, so only pit can save what the user has added since."""
        if "by-model" in (self._project.folder / LIST).read_text():
            return None
        read = [text for text in self._request.texts("tool") if text.startswith(LIST_HEAD)]
        if not read or self._latest("list-read", "list-stale") == "list-stale":
            return [("read", {"path": LIST})]
        return [("write", {"path": LIST, "content": f"{read[-1].rstrip()}\nby-model\n"})]

    def wait(self):
        if "job-ended" not in self._facts:
            return AWAITS_JOB
        return None if "child-answered" in self._facts else "I wait for the subagent."

    def mend(self):
        if "sent-back" not in self._facts:
            return "That should do."
        return None if self._project.has("mended.txt") else [bash("touch mended.txt")]

    def chores(self):
        """Work for as long as the night has something in store."""
        start = zlib.crc32(self._request.conversation.encode())
        return [bash(f"seq {start} {start + 20}")] if self._project.has("chores") else None

    def ask(self):
        if "answered" not in self._facts:
            question = {"action": "pin", "level": "action", "text": QUESTION, "options": ["Yes", "No"]}
            return self._unless("asked", ("pin_for_user", question)) or AWAITS_ANSWER
        return None if self._project.has("answer.txt") else [bash("touch answer.txt")]

    def finish(self):
        """It looks before it tidies up, as the request may have only old news of pins and todos."""
        conversation = self._request.conversation
        if "swept-2" not in conversation:
            lists = [("todo", {"action": "list"}), ("pin_for_user", {"action": "list"})]
            return [bash("echo swept-$((1+1))"), *lists]
        since = conversation.rpartition("swept-2")[2]
        todos = set(re.findall(r"\[pending\] #(\d+)", since)) - set(re.findall(r"Updated #(\d+) \(pending", since))
        done = {"action": "update", "status": "completed", "evidence": "seen"}
        calls = [("todo", {**done, "id": int(number)}) for number in sorted(todos)]
        if asked := re.search(r"#(\d+) \[action\]", since.rpartition("Pinned for the user now")[2]):
            calls.append(("pin_for_user", {"action": "unpin", "id": int(asked[1])}))
        return calls or ALL_DONE
