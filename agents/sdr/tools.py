"""The agent's own tools. Each is written in a module beside this one."""

from .drafting import draft_outreach
from .meetings import book_meeting, send_invitation
from .outcomes import log_outcome, log_sending, read_answer, stop_contact
from .prospects import assess_prospect, rank_prospects
from .sending import send_first_email, send_follow_up
from .website import read_website

__all__ = [
    "assess_prospect",
    "book_meeting",
    "draft_outreach",
    "log_outcome",
    "log_sending",
    "rank_prospects",
    "read_answer",
    "read_website",
    "send_first_email",
    "send_follow_up",
    "send_invitation",
    "stop_contact",
]
