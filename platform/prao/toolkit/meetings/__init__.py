"""Meetings: transcripts in, and a digest out in which every claim has a quotation."""
