"""The CRM: HubSpot where the setting `hubspot_token` is set, and otherwise a local one, filled from files."""

from prao.domain.tool_context import ToolContext
from prao.toolkit.crm.hubspot import HubSpot
from prao.toolkit.crm.local import LocalCrm
from prao.toolkit.crm.records import Contact, Crm, Deal, Pipeline

__all__ = ["Contact", "Crm", "Deal", "Pipeline", "open_crm"]


def open_crm(ctx: ToolContext) -> Crm:
    return HubSpot(ctx.settings) if ctx.settings.get("hubspot_token") else LocalCrm(ctx.data_folder)
