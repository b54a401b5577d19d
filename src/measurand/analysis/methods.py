"""Several files or frames as the methods, one each."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

from measurand.errors import UsageError, warn
from measurand.options import Options
from measurand.read import Inputs, Part


def is_one_for_each_method(data: object) -> TypeGuard[Mapping[Any, Any]]:
    """Whether this maps names to tables, and not to columns."""
    return (
        isinstance(data, Mapping)
        and bool(data)
        and all(
            isinstance(each, str | os.PathLike | Mapping) or hasattr(each, "columns")
            for each in data.values()
        )
    )


def _file_labels(parts: Sequence[Part]) -> list[str]:
    """The files' stems or, where those are alike, the folders that tell them apart."""
    stems = [part.stem for part in parts]
    if len(set(stems)) == len(stems):
        return stems
    folders = [part.path.absolute().parent for part in parts if part.path]
    if len(folders) < len(parts):
        raise UsageError(
            "Frames have no names to give the methods. Pass a dict, as in {'old': frame, 'new': other}."
        )
    common = os.path.commonpath(folders)
    places = [folder.relative_to(common) for folder in folders]
    return [
        (place if len(set(stems)) == 1 else place / stem).as_posix()
        for place, stem in zip(places, stems, strict=True)
    ]


def name_methods(inputs: Inputs, options: Options, labels: Sequence[str] | None) -> None:
    """Fill the --method column from `labels` or, if no input has that column, from the files' names."""
    if labels:
        if not options.method:
            raise UsageError("A dict of tables gives the methods. Name their column, as in method='model'.")
        inputs.add_constant(options.method, labels)
    elif (
        options.method and options.method not in inputs.columns and (len(inputs.parts) > 1 or options.append)
    ):
        if len(inputs.parts) == 1 and not inputs.parts[0].path:
            return
        labels = _file_labels(inputs.parts)
        warn(
            f"No input has a column {options.method!r}, so each file is one method: {', '.join(labels[:10])}."
        )
        inputs.add_constant(options.method, labels)
