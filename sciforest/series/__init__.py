"""Judge the rows of a series against what was expected then, and gather alarms into incidents."""

from typing import TYPE_CHECKING, Any

from sciforest.core.incidents import Incident
from sciforest.series.scores import deviations

if TYPE_CHECKING:
    from sciforest.series.monitor import Alerts, Monitor

__all__ = ["Alerts", "Incident", "Monitor", "deviations"]


def __getattr__(name: str) -> Any:
    """A monitor brings the whole stream with it, which `sciforest score` never needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from sciforest.series import monitor

    return getattr(monitor, name)
