"""Judge the rows of a series against what was expected then, and gather alarms into incidents."""

from sciforest.core.incidents import Incident
from sciforest.series.monitor import Alerts, Monitor
from sciforest.series.scores import deviations

__all__ = ["Alerts", "Incident", "Monitor", "deviations"]
