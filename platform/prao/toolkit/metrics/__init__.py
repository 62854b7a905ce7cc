"""From metrics to incidents: series, their anomalies, the symptoms that last, and the causes behind them."""
