"""Peers that several cases share, or that run as scripts."""
