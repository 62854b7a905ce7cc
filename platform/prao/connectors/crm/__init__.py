"""The CRM: HubSpot where the setting `hubspot_token` is set, and otherwise a local one, filled from files."""

from prao import ToolContext
from prao.connectors.crm.hubspot import HubSpot
from prao.connectors.crm.local import LocalCrm
from prao.connectors.crm.records import Contact, Crm, Deal, Pipeline

__all__ = ["Contact", "Crm", "Deal", "Pipeline", "open_crm"]


def open_crm(ctx: ToolContext) -> Crm:
    return HubSpot(ctx.settings) if ctx.settings.get("hubspot_token") else LocalCrm(ctx.data_folder)
