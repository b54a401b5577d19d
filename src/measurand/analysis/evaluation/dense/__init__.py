"""Segmentation and detection as tasks of `evaluate`: one stored row of per-class counts for each image."""
