"""Telling people of escalations, and services of runs that have ended."""
