"""Meetings: transcripts in, and a digest out in which each decision and action item has a quotation."""
