"""The commands that read rows, validate them and keep them as a run."""
