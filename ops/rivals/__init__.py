"""The contenders of bench_rivals.py. Each `with_*.py` is one worker, and says how it is set up."""
