"""Declarations: load, check and flatten them."""
