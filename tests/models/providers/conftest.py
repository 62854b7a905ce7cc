from tests.support.providers import ask, no_real_accounts, pieces, provider, server, streamed  # noqa: F401
