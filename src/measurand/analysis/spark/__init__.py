"""`summarize`, `performance` and `evaluate` on Spark."""
