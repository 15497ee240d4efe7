"""What scripts/benchmark.py runs. The modules here are shared by those in `parts`."""
