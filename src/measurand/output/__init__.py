"""Frames as tables for people and as exact data for programs.

Importing this package loads no heavy library, because `--help` reads `FORMATS`.
"""

from measurand.output.emit import render, to_html, write
from measurand.output.files import atomic_write, refuse_overwriting
from measurand.output.formats import FORMATS, resolve_format
from measurand.output.table import Layout
from measurand.output.text import plain_text

__all__ = [
    "FORMATS",
    "Layout",
    "atomic_write",
    "plain_text",
    "refuse_overwriting",
    "render",
    "resolve_format",
    "to_html",
    "write",
]
