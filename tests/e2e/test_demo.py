"""`prao demo`, as a newcomer runs it."""

from tests.support.command_line import prao  # noqa: F401
from tests.support.waiting import free_port, until


def test_the_demo_shows_its_four_scenes_and_leaves_nothing_behind(prao):  # noqa: F811
    scratch = prao.folder / "tmp"
    scratch.mkdir()
    prao.env["TMPDIR"] = str(scratch)
    prao.write(".env", f"PRAO_REDIS_URL=redis://127.0.0.1:{free_port()}\nPRAO_NAMESPACE=mine\n")

    _, small, large, breaker, killed, _ = prao("demo").out().split("\n\n")

    assert "24.90 USD" in small and "inbox" not in small
    assert large.index("order 1043: nothing") < large.index("approving") < large.index("1,249.00 USD\n")
    assert "replan 3 of 3" in breaker and "(breaker)" in breaker
    before, after = (line for line in killed.splitlines() if line.lstrip().startswith("payouts"))
    assert before == after and after.count("18.50 USD") == 1
    assert "SIGKILL" in killed and "another took the step over" in killed
    until(lambda: not prao.processes())
    assert not prao.home.exists() and not list(scratch.iterdir())
