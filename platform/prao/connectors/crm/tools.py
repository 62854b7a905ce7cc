"""The tools that read and write the CRM."""

from typing import Any

from prao import ToolContext, ToolError, tool
from prao.connectors.crm import Contact, open_crm
from prao.connectors.crm.files import contacts_in, pipeline_in
from prao.connectors.crm.local import LocalCrm
from prao.connectors.crm.records import Status
from prao.connectors.mail import Address

DENIED_DOMAINS = "denied_domains"
DO_NOT_CONTACT = "do_not_contact"
_NAMED = 500


def is_denied(ctx: ToolContext, email: str, campaign: str | None, known: Contact | None) -> bool:
    """Whether its domain is on the denylist, which never keeps a campaign's own lead out."""
    lead = known and known.campaign and known.campaign.lower() == (campaign or known.campaign).lower()
    return not lead and ctx.memory.learned(DENIED_DOMAINS, subject=None).match(email, scope=campaign)


@tool(effect="reversible", idempotent=True, targets=["email"], timeout=120)
def push_to_crm(
    ctx: ToolContext,
    email: Address,
    name: str | None = None,
    title: str | None = None,
    company: str | None = None,
    campaign: str | None = None,
    status: Status | None = None,
    note: str | None = None,
    task: str | None = None,
) -> dict[str, Any]:
    """Add a contact to the CRM, or set its campaign and status; and log a `note`, or a `task` for a person.

    Name, title and company only fill blanks. A stranger from a domain on the denylist is not pushed.
    """
    crm = open_crm(ctx)
    if is_denied(ctx, email, campaign, crm.contact(email)):
        return {"email": email, "pushed": False, "why": "Its domain is on the denylist."}
    crm.save(Contact(email=email, name=name, title=title, company=company, campaign=campaign, status=status))
    if note:
        crm.log(email, "note", note, ctx.idempotency_key)
    if task:
        crm.log(email, "task", task, ctx.idempotency_key)
    return {"email": email, "pushed": True, "crm": crm.name}


@tool(effect="read", trusted=True, timeout=120)
def known_leads(ctx: ToolContext, campaign: str) -> dict[str, list[str]]:
    """The addresses of the CRM's contacts in this campaign."""
    return {"leads": open_crm(ctx).leads(campaign)}


@tool(effect="reversible", idempotent=True, targets=[], subprocess=True, timeout=180)
def import_contacts(ctx: ToolContext, file: str, campaign: str | None = None) -> dict[str, Any]:
    """Load a file of the job (CSV or XLSX, with an email column) into the local CRM. Mails nobody.

    `campaign` is for rows that name none. `emails` lists the first 500 who have not opted out.
    """
    contacts, notes, columns = contacts_in(ctx, file)
    for contact in contacts:
        contact.campaign = contact.campaign or campaign
    LocalCrm(ctx.data_folder).load_contacts(contacts)
    willing = [contact.email for contact in contacts if not contact.opted_out]
    counts = {"imported": len(contacts), "opted_out": len(contacts) - len(willing)}
    return {"file": file, **counts, "columns": [columns], "notes": notes, "emails": willing[:_NAMED]}


@tool(effect="reversible", idempotent=True, targets=[], subprocess=True, timeout=180)
def import_deals(ctx: ToolContext, file: str) -> dict[str, Any]:
    """Replace all the local CRM's deals with a job's file: CSV or XLSX, with stage and amount columns."""
    if ctx.settings.get("hubspot_token"):
        raise ToolError(
            "Deals come from HubSpot. To analyse a file without keeping it, set data.keep to false."
        )
    pipeline = pipeline_in(ctx, file)
    LocalCrm(ctx.data_folder).load_pipeline(pipeline)
    return {
        "file": file,
        "imported": len(pipeline.deals),
        "columns": pipeline.columns,
        "notes": pipeline.notes,
    }
