"""Every setting that pit reads. This one table feeds validation, `/settings` and the check of the manual."""

from typing import Any, ClassVar, Generic, TypeVar

from pi_textual.base.files import Json
from pi_textual.base.part import part
from pi_textual.llm.model import THINKING_LEVELS, ThinkingLevel

T = TypeVar("T")


class Shape(Json, Generic[T]):
    """The JSON Schema of a `T`."""


@part
class Setting(Generic[T]):
    """`key` is dotted. A `common` setting is offered by `/settings`; a `global_only` one is ignored in a project."""

    key: str
    schema: Shape[T]
    default: T
    description: str
    global_only: bool = False
    common: ClassVar[bool] = False

    @property
    def choices(self) -> list[Any]:
        """The values to cycle through, or none for a free-form setting."""
        return [True, False] if self.schema == _FLAG else self.schema.get("enum", [])


class _Common(Setting[T]):
    common = True


_ANY = Shape[object]()
_FLAG = Shape[bool](type="boolean")
_TEXT, _MAYBE_TEXT = Shape[str](type="string"), Shape[str | None](type="string")
_COUNT, _MAYBE_COUNT = Shape[int](type="integer", minimum=0), Shape[int | None](type="integer", minimum=0)
_AMOUNT, _MAYBE_AMOUNT = Shape[float](type="number", minimum=0), Shape[float | None](type="number", minimum=0)
_TIME = Shape[float | str | None](anyOf=[_AMOUNT, _TEXT])
_SPAN = Shape[float | str](anyOf=[_AMOUNT, _TEXT])
_TIMEOUT = Shape[float | str](anyOf=[_AMOUNT, {"enum": ["disabled"]}])
_TEXTS, _ARGV = Shape[list[str]](type="array", items=_TEXT), Shape[list[str]](type="array", items=_TEXT, minItems=1)
_LEVEL = Shape[ThinkingLevel](enum=list(THINKING_LEVELS))
_LEVELS = Shape[dict[str, ThinkingLevel]](type="object", additionalProperties=_LEVEL)
_COUNTS = Shape[dict[str, int]](type="object", additionalProperties=_COUNT)
_DELIVERY = Shape[str](enum=["one-at-a-time", "all"])
_TREE_OR_FORK = Shape[str](enum=["tree", "fork", "none"])
_FILTER = Shape[str](enum=["default", "no-tools", "user-only", "labeled-only", "all"])
_WARMING = Shape[str](enum=["off", "streaming", "idle"])
_TRUST = Shape[str](enum=["ask", "always", "never"])
_QUIET = Shape[bool | str](enum=[False, True, "header"])
_TWO_COUNTS = {"type": "object", "properties": {"reserveTokens": _COUNT, "keepRecentTokens": _COUNT}}
_TOKENS = Shape[dict[str, dict[str, int]]](type="object", additionalProperties=_TWO_COUNTS)
_FILTERS = dict.fromkeys(("extensions", "skills", "prompts", "themes"), _TEXTS)
_FILTERED = {"type": "object", "required": ["source"], "properties": {"source": _TEXT, "autoload": _FLAG, **_FILTERS}}
_PACKAGES = Shape[list[str | Json]](type="array", items={"anyOf": [_TEXT, _FILTERED]})

DEFAULT_PROVIDER = Setting("defaultProvider", _MAYBE_TEXT, None, "Provider at start-up")
DEFAULT_MODEL = Setting("defaultModel", _MAYBE_TEXT, None, "Model id at start-up")
DEFAULT_THINKING = _Common("defaultThinkingLevel", _LEVEL, "medium", "Thinking level at start-up")
MODEL_THINKING = Setting("modelThinkingLevels", _LEVELS, {}, "Thinking level for each `provider/model`")
THINKING_BUDGETS = Setting("thinkingBudgets", _COUNTS, {}, "Thinking tokens for each level")
ENABLED_MODELS = Setting("enabledModels", _TEXTS, [], "Patterns of the models to cycle through, as for `--models`")
FALLBACK_MODELS = Setting("fallbackModels", _TEXTS, [], "Models that take over in an outage, or when quota is spent")
HIDE_THINKING = _Common("hideThinkingBlock", _FLAG, False, "Hide the model's thinking")
CACHE_NOTICES = _Common("showCacheMissNotices", _FLAG, False, "Say when a reply missed the prompt cache")
CACHE_NOTICES_ALIAS = Setting("notices.cacheMisses", _FLAG, False, "Another name for `showCacheMissNotices`")
CACHE_WARMING = _Common(
    "cacheWarming", _WARMING, "idle", "Keep Claude's cache alive while a run waits, unless `off`", global_only=True
)
STEERING_MODE = _Common("steeringMode", _DELIVERY, "one-at-a-time", "How steering messages are delivered")
FOLLOW_UP_MODE = _Common("followUpMode", _DELIVERY, "one-at-a-time", "How follow-ups are delivered")
EXTERNAL_EDITOR = Setting("externalEditor", _MAYBE_TEXT, None, "Editor command, in place of `$VISUAL` and `$EDITOR`")
DOUBLE_ESCAPE = _Common("doubleEscapeAction", _TREE_OR_FORK, "tree", "What Esc twice opens")
TREE_FILTER = _Common("treeFilterMode", _FILTER, "default", "Filter that /tree opens with")
PROMPT_HISTORY = _Common("promptHistory", _FLAG, True, "Remember prompts between runs")
DEFAULT_TRUST = _Common(
    "defaultProjectTrust", _TRUST, "ask", "Trust for a project with no saved decision", global_only=True
)
DEFAULT_TOOLS = Setting(
    "defaultTools", _TEXTS, ["read", "bash", "edit", "write"], "Active tools; `+name` adds, `-name` removes"
)
SESSION_DIR = Setting("sessionDir", _MAYBE_TEXT, None, "Folder for session files")
AUTO_COMPACT = _Common("compaction.enabled", _FLAG, True, "Compact the context before it fills")
RESERVE_TOKENS = Setting("compaction.reserveTokens", _COUNT, 16_384, "Compact when fewer tokens than this are free")
KEEP_TOKENS = Setting(
    "compaction.keepRecentTokens", _COUNT, 20_000, "Recent tokens that compaction keeps word for word"
)
MODEL_TOKENS = Setting("compaction.modelOverrides", _TOKENS, {}, "The two token counts for each `provider/model`")
BRANCH_RESERVE = Setting("branchSummary.reserveTokens", _COUNT, 16_384, "Tokens kept free when a branch is summarised")
SKIP_SUMMARY = _Common("branchSummary.skipPrompt", _FLAG, False, "Leave a branch without offering a summary")
MAX_COST = Setting("maxCost", _MAYBE_AMOUNT, None, "Dollars that a run may spend")
MAX_TURNS = Setting("maxTurns", _MAYBE_COUNT, None, "Turns that a run may take")
MAX_TIME = Setting("maxTime", _TIME, None, "How long a run may last: seconds, or text such as `90m`")
BACKGROUND_AFTER = Setting("backgroundAfter", _SPAN, 120, "How long until a command becomes a job; 0 is never")
JOB_SILENCE = Setting("jobSilence", _SPAN, "10m", "How long a job may print nothing before the model is asked")
UNTIL_TIMEOUT = Setting("untilTimeout", _SPAN, "1h", "How long the command of `--until` may take")
DETACH = Setting("detach.enabled", _FLAG, True, "Run the app in a process that outlives the terminal", global_only=True)
KEEP_DONE = Setting("detach.keepDone", _SPAN, "1h", "How long a detached run stays once it is done")
KEEP_WAITING = Setting("detach.keepWaiting", _SPAN, "24h", "How long a detached run stays while it needs you")
NOTIFY_COMMAND = Setting("notifyCommand", _MAYBE_TEXT, None, "Shell command that calls you", global_only=True)
NOTIFY_URL = Setting("notifyUrl", _MAYBE_TEXT, None, "ntfy topic that calls you", global_only=True)
THEME = _Common("theme", _TEXT, "dark", "Colour theme")
QUIET_STARTUP = _Common("quietStartup", _QUIET, False, "Hide the start-up listing")
LOCALE = Setting("locale", _MAYBE_TEXT, None, "Language of the todo list's labels")
RESIZE_IMAGES = _Common("images.autoResize", _FLAG, True, "Shrink large images before sending them")
BLOCK_IMAGES = _Common("images.blockImages", _FLAG, False, "Never send images to a model")
NOTES_TOGGLE_KEY = Setting("notes.toggleShortcut", _ANY, None, "Key that opens and closes the notes")
NOTES_ADD_KEY = Setting("notes.addFromEditorShortcut", _ANY, None, "Key that parks the draft as a note")
NOTES_SEND_KEY = Setting("notes.sendPickerShortcut", _ANY, None, "Key that picks a note to send")
HTTP_PROXY = Setting("httpProxy", _MAYBE_TEXT, None, "Proxy URL for model requests", global_only=True)
IDLE_TIMEOUT = Setting("httpIdleTimeoutMs", _TIMEOUT, 300_000, "Give up on silence after this long; 0 waits for ever")
AUTO_RETRY = _Common("retry.enabled", _FLAG, True, "Retry after a passing failure")
MAX_RETRIES = Setting("retry.maxRetries", _COUNT, 3, "Retries before giving up")
FIRST_DELAY = Setting("retry.baseDelayMs", _AMOUNT, 2000, "Wait before the first retry; it doubles each time")
LONGEST_DELAY = Setting("retry.maxAgentDelayMs", _AMOUNT, 60_000, "Longest wait between retries")
REQUEST_TIMEOUT = Setting(
    "retry.provider.timeoutMs", _MAYBE_AMOUNT, None, "Request time-out, in place of `httpIdleTimeoutMs`"
)
LONGEST_ASKED = Setting(
    "retry.provider.maxRetryDelayMs", _AMOUNT, 60_000, "Longest wait a server may ask for; 0 is no limit"
)
SHELL_PATH = Setting("shellPath", _MAYBE_TEXT, None, "Shell for commands")
SHELL_PREFIX = Setting("shellCommandPrefix", _MAYBE_TEXT, None, "Shell code to run before every command")
SANDBOX = Setting("sandbox.enabled", _FLAG, False, "Run the model's tools in the sandbox, as `--sandbox` does")
SANDBOX_NETWORK = Setting("sandbox.network", _FLAG, True, "Let commands in the sandbox use the network")
SANDBOX_WRITABLE = Setting("sandbox.writable", _TEXTS, [], "More paths that the sandbox may write", global_only=True)
SANDBOX_HIDDEN = Setting("sandbox.hidden", _TEXTS, [], "More paths that the sandbox hides")
NPM_COMMAND = Setting("npmCommand", _ARGV, ["npm"], "Command that installs `npm:` packages")
PACKAGES = Setting("packages", _PACKAGES, [], "Packages, shared with Pi")
PIT_PACKAGES = Setting("pitPackages", _PACKAGES, [], "Packages that Pi could not load")
EXTENSIONS = Setting("extensions", _TEXTS, [], "Extension paths and filters")
SKILLS = Setting("skills", _TEXTS, [], "Skill paths and filters")
PROMPTS = Setting("prompts", _TEXTS, [], "Prompt template paths and filters")
THEMES = Setting("themes", _TEXTS, [], "Theme paths and filters")
SKILL_COMMANDS = _Common("enableSkillCommands", _FLAG, True, "Offer skills as /skill:name commands")

SETTINGS: dict[str, Setting[Any]] = {each.key: each for each in list(vars().values()) if isinstance(each, Setting)}
RESOURCE_LISTS = {each.key: each for each in (EXTENSIONS, SKILLS, PROMPTS, THEMES)}
