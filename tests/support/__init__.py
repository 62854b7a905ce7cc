"""Servers, doubles and waiting, shared by the tests."""
