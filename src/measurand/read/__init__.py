"""Files and frames to typed Polars batches."""

from measurand.read.cells import Kind, canonical_label
from measurand.read.inputs import Batch, Inputs, open_inputs
from measurand.read.part import Part

__all__ = ["Batch", "Inputs", "Kind", "Part", "canonical_label", "open_inputs"]
