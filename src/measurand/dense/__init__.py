"""Masks and points to per-class counts and pictures. Nothing here knows of runs or stores."""
