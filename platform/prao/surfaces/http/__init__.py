"""The HTTP API: a thin layer over the client. docs/http.md is its manual."""
