# ruff: noqa: F811

from prao.testing import Harness
from tests.support.command_line import AGENT, prao  # noqa: F401
from tests.support.runs import play


def test_the_command_checks_saves_cases_and_shows_its_report_again(prao, redis_url, namespace):
    prao.env |= {"PRAO_REDIS_URL": redis_url, "PRAO_NAMESPACE": namespace}
    with Harness(prao.folder / "agents", redis_url=redis_url, namespace=namespace, tenant="acme") as h:
        _, larger = (play(h, "\x1b[31m", data={"cents": cents}, subject="[b]\x1b[2J") for cents in (20, 80))
        deployed = h.agents()
        prao.write("agents/shop/agent.yaml", AGENT.replace("> 100", "> 50"))

        done = prao("backtest", "shop", "--tenant", "acme", "--check", "--save-cases", "--json", status=1)

        assert h.agents() == deployed
        (report,) = h.backtests()
    assert done.out().startswith(f'{{\n  "id": "{report.id}"')
    assert "2 of 2: 1 different, 0 not judged" in done.err()
    assert [file.stem for file in (prao.folder / "agents/shop/evals").iterdir()] == [larger.id]
    shown = prao("backtests", report.id, "--tenant", "acme").out()
    assert f"{larger.id}  [b]\\x1b[2J  (approvals)" in shown
