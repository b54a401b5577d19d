"""Predictions in; the task's metrics out."""
