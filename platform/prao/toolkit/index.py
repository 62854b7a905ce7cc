"""Where each built-in tool lives, so that a worker imports only the tools that its agents list."""

from importlib import import_module
from typing import Any

from prao.domain.tools import Tool

_TOOLS_BY_MODULE = {
    "meta": (
        "wait",
        "judge",
        "ask_human",
        "escalate",
        "finish",
        "delegate",
        "emit",
        "decide",
        "note",
        "read_result",
        "set_threshold",
    ),
    "memory": ("remember", "recall", "learn_procedure"),
    "orders": ("find_orders", "get_order", "refund_order", "read_request"),
    "help_articles": ("search_help",),
    "meetings.tools": ("read_transcript", "write_digest"),
    "meetings.action_items": ("recall_action_items", "track_action_item"),
    "metrics.scanning": ("find_anomalies", "query_metrics"),
    "metrics.diagnosis": ("diagnose",),
    "metrics.estate": ("remember_deploy",),
    "metrics.incidents": ("open_incident", "close_incidents"),
    "research.sources": ("plan_research", "search_sources", "read_source"),
    "research.findings": ("check_citations", "gather_findings"),
    "research.report": ("write_cited_answer",),
    "checks.changes": ("read_change", "choose_procedures"),
    "checks.tools": ("run_procedures", "try_steps"),
    "slack": ("post_to_slack",),
    "jira": ("create_jira_issue", "get_jira_issue"),
    "github": ("comment_on_pull_request", "post_review"),
    "review.tools": ("read_review_history", "inspect_change", "compose_review"),
    "review.trials": ("compare_tests",),
    "audit.tools": ("scan_code", "list_unruled", "write_audit_report", "check_audit_report"),
    "inbound_mail.tools": ("read_mail", "recall_replies", "file_replies", "report_deliverability"),
    "smtp": ("send_email",),
    "outreach": (
        *("assess_prospect", "rank_prospects", "draft_outreach", "send_first_email", "send_follow_up"),
        *("book_meeting", "send_invitation", "read_answer", "log_sending", "log_outcome", "stop_contact"),
    ),
    "deals": ("review_pipeline", "brief_account", "brief_meetings", "assess_competitor_change"),
    "calendar": ("add_calendar_entry",),
    "web.tools": ("fetch_page",),
    "watching.tools": ("list_watched", "check_competitor", "digest_changes"),
    "budgets.tools": ("review_budget", "mark_alerted", "explain_variance"),
    "crm.tools": ("push_to_crm", "known_leads", "import_contacts", "import_deals"),
}
_HOMES = {name: module for module, names in _TOOLS_BY_MODULE.items() for name in names}

META_TOOLS = (*_TOOLS_BY_MODULE["meta"], *_TOOLS_BY_MODULE["memory"])
"""A playbook may call these without listing them."""


def tool_names() -> list[str]:
    return list(_HOMES)


def find_tool(name: str) -> Tool[..., Any] | None:
    if name not in _HOMES:
        return None
    found: Tool[..., Any] = getattr(import_module(f"prao.toolkit.{_HOMES[name]}"), name)
    return found
