"""What a pipeline says: conversion, risks, win rates, a forecast, and briefs for the deals' owners."""

from prao.toolkit.deals.briefs import brief_account, brief_meetings
from prao.toolkit.deals.competitors import assess_competitor_change
from prao.toolkit.deals.review import review_pipeline

__all__ = ["assess_competitor_change", "brief_account", "brief_meetings", "review_pipeline"]
