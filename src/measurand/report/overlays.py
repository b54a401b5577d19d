"""A few of a dense task's overlays, made small enough to embed."""

import base64
import io
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from measurand.compile.tree import sql
from measurand.report.subject import Subject

COLUMN = "overlay_path"
SHOWN = 6
LONGEST_SIDE = 360


@dataclass(frozen=True)
class Overlays:
    """`pictures` maps each caption to a data URL."""

    pictures: dict[str, str]
    caption: str
    sql: str


def _thumbnail(path: Path, folder: Path | None) -> str | None:
    """None unless it is a PNG within `folder`. It is drawn anew, so none of the file's bytes pass through."""
    from PIL import Image

    try:
        path = path.resolve()
        if not path.is_file() or (folder and not path.is_relative_to(folder)):
            return None
        with Image.open(path, formats=["PNG"]) as image:
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            image.convert("RGB").save(encoded := io.BytesIO(), "JPEG", quality=85)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def overlays(subject: Subject) -> Overlays | None:
    table, store = subject.table, subject.run._database.path
    if COLUMN not in table.types or getattr(subject.analysis.options, "task", None) not in (
        "segmentation",
        "detection",
    ):
        return None
    frame, query = subject.query(
        sql(
            "SELECT DISTINCT CAST(:path AS VARCHAR) AS path FROM :rows AS stored "
            "WHERE :path IS NOT NULL ORDER BY 1 LIMIT :shown",
            path=table.column(COLUMN),
            rows=table.node,
            shown=SHOWN,
        )
    )
    if frame.is_empty():
        return None
    if not find_spec("PIL"):
        return Overlays({}, "Showing overlays needs Pillow: pip install '.[dense]'", query)
    folder = store and store.resolve().parent
    found = {path: _thumbnail(Path(path), folder) for path in frame["path"]}
    pictures = {"/".join(Path(path).parts[-3:]): url for path, url in found.items() if url}
    caption = (
        "The first few overlays, by name."
        if pictures
        else "No overlay was found in or under the store's folder."
    )
    return Overlays(pictures, caption, query)
