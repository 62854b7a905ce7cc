"""Test an agent on the real loop, with a scripted model and a clock that you move."""

from prao.testing.backtesting.backtest import backtest
from prao.testing.harness import Harness
from prao.testing.scripts import Call, Finish

__all__ = ["Call", "Finish", "Harness", "backtest"]
