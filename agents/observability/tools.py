"""The agent's own tools. Each is written in a module beside this one."""

from .diagnosis import diagnose
from .estate import remember_deploy
from .incidents import close_incidents, open_incident
from .lookups import compare_metric, describe_service
from .scanning import find_anomalies, query_metrics

__all__ = [
    "close_incidents",
    "compare_metric",
    "describe_service",
    "diagnose",
    "find_anomalies",
    "open_incident",
    "query_metrics",
    "remember_deploy",
]
