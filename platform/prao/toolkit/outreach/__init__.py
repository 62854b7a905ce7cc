"""Writing to prospects: whom, with which approach, when, and what came of it."""

from prao.toolkit.outreach.drafting import draft_outreach
from prao.toolkit.outreach.meetings import book_meeting, send_invitation
from prao.toolkit.outreach.outcomes import log_outcome, log_sending, read_answer, stop_contact
from prao.toolkit.outreach.prospects import assess_prospect, rank_prospects
from prao.toolkit.outreach.sending import send_first_email, send_follow_up

__all__ = [
    "assess_prospect",
    "book_meeting",
    "draft_outreach",
    "log_outcome",
    "log_sending",
    "rank_prospects",
    "read_answer",
    "send_first_email",
    "send_follow_up",
    "send_invitation",
    "stop_contact",
]
