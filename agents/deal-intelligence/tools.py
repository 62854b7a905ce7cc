"""The agent's own tools. Each is written in a module beside this one."""

from .briefs import brief_account, brief_meetings
from .competitors import assess_competitor_change
from .review import review_pipeline

__all__ = ["assess_competitor_change", "brief_account", "brief_meetings", "review_pipeline"]
