"""Calibration: what was predicted, against what happened."""

from prao.base.records import Record


class Calibration(Record):
    strategy: str
    """A tool, or a name that a tool chose."""
    count: int
    stated: float
    """The mean of the stated confidences."""
    measured: float
    """The share that came true."""
    brier: float
    """The mean squared error. 0 is perfect, and always saying 0.5 scores 0.25."""
