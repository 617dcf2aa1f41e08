"""The footer's wording."""

from collections.abc import Callable
from pathlib import Path

from pi_textual.bundled.git_footer.pulls import Query
from pi_textual.bundled.git_footer.state import Ambiguous, Known, PullRequest, Shown
from pi_textual.extensions.helpers import one_line


def status_line(shown: Shown, is_pinned: bool, age_seconds: float) -> str:
    return ("📌 " if is_pinned else "") + " · ".join([*_segments(shown), session_age(age_seconds)])


def name_in(shown: Shown | None) -> str:
    """The repository's name without its owner."""
    if not isinstance(shown, Known):
        return ""
    return (shown.checkout.github or shown.checkout.folder_name).rpartition("/")[2]


def _segments(shown: Shown) -> list[str]:
    if isinstance(shown, Ambiguous):
        return [f"repo? {shown.candidates}", "?"]
    if not isinstance(shown, Known):
        return ["repo —", "~" if shown == "stale" else "!"]
    checkout, pull = shown
    local = [one_line(checkout.github or checkout.folder_name), one_line(checkout.branch or f"@{checkout.commit}")]
    if isinstance(pull, PullRequest):
        return [*local, f"{'draft ' if pull.is_draft else ''}PR #{pull.number}"]
    return local if pull == "none" else [*local, "!"]


def explanation(shown: Shown, why_unknown: Callable[[Query], str]) -> str:
    """Of the `!`, `?` or `~` in the status. Empty if it has none."""
    if isinstance(shown, Ambiguous):
        return f"? means that the agent used {shown.candidates} repositories at once. /pr-footer pin <path> picks one."
    if shown == "stale":
        return "~ means that the stored repository could not be checked. /pr-footer refresh tries again."
    if not isinstance(shown, Known):
        return "! means that there is no git repository here, or that git cannot read it."
    checkout, pull = shown
    if pull != "unknown":
        return ""
    if not checkout.branch:
        cause = "HEAD is detached, so there is no branch to ask about."
    elif not checkout.github:
        cause = "This repository has no remote on github.com."
    else:
        cause = why_unknown(Query(checkout.github, checkout.branch))
    return f"! means that the pull request is unknown. {cause}"


def session_age(seconds: float) -> str:
    """`45s`, `12m`, `2h5m`, `1d2h`."""
    minutes, rest = divmod(max(0, int(seconds)), 60)
    hours, days = minutes // 60, minutes // 1440
    if days:
        return f"{days}d{hours % 24}h"
    if hours:
        return f"{hours}h{minutes % 60}m"
    return f"{minutes}m" if minutes else f"{rest}s"


def report(status: str, is_pinned: bool, selected: Path | None, last_confirmed: Path | None) -> str:
    root = selected or (f"{last_confirmed} (last confirmed)" if last_confirmed else "none")
    return f"{status}\nMode: {'pinned' if is_pinned else 'automatic'}\nRoot: {root}"
