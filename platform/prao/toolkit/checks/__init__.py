"""Checks on a running web app: in a browser, against its API, and by screenshot."""
