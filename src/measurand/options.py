"""Every option, declared once. Flags, keywords and the keys of `--config` all come from here."""

import csv
import dataclasses
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from measurand.errors import UsageError, warn
from measurand.output.formats import FORMATS

# What can change when stored rows are shown again.
REGROUPING = ("by", "subgroup", "method", "reference", "id", "cluster", "metric", "schema", "confidence")
MAX_SUBGROUPS = 100
# Each resample is a result cell of its own, so their number costs time however few the rows.
MAX_RESAMPLES = 100_000


def word(value: object) -> str:
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise ValueError("give one name or value")
    return unicodedata.normalize("NFC", str(value).strip())


def plain_name(stem: str) -> str:
    """
    >>> plain_name("2024 Étude (final)")
    'run_2024_etude_final'
    """
    letters = "".join(c for c in unicodedata.normalize("NFKD", stem.lower()) if not unicodedata.combining(c))
    name = "_".join(re.findall("[a-z0-9]+", letters))[:60] or "data"
    return f"run_{name}" if name[0].isdigit() else name


def run_name(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", word(value)):
        raise ValueError(f"give a plain SQL name, such as {plain_name(word(value))!r}")
    return word(value)


def names(value: object) -> tuple[str, ...]:
    """`a,b` or a list. A name that holds a comma is quoted, as in CSV."""
    if isinstance(value, str):
        value = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [""])
    return tuple(word(each) for each in (value if isinstance(value, Iterable) else [value]))


def name_lists(value: object) -> tuple[tuple[str, ...], ...]:
    lists = tuple(dict.fromkeys(names(each) for each in several(value)))
    if len(lists) > MAX_SUBGROUPS:
        raise UsageError(f"{len(lists):,} are over the limit of {MAX_SUBGROUPS}. Show them a few at a time.")
    return lists


def several(value: object) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def real(value: Any) -> float:
    try:
        if math.isfinite(float(value)):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ValueError("give a finite number")


def level(value: object) -> float:
    if not isinstance(value, str | float) or not 0.01 <= real(value) <= 0.999999:
        raise UsageError(f"{value!r} is no level of an interval. Give a share such as 0.95.")
    return real(value)


def whole(least: int, most: int | None = None) -> Callable[[object], int]:
    def parse(value: object) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", str(value)) or int(str(value)) < least:
            raise ValueError(f"give a whole number from {least} up")
        if most is not None and int(str(value)) > most:
            raise ValueError(f"the limit is {most:,}")
        return int(str(value))

    return parse


def switch(value: object) -> bool:
    if str(value).lower() not in ("true", "false", "yes", "no", "on", "off"):
        raise ValueError("give true or false")
    return str(value).lower() in ("true", "yes", "on")


def path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value):
        raise ValueError("give a path")
    return Path(value).expanduser()


def path_or_object(value: object) -> object:
    return path(value) if isinstance(value, str | os.PathLike) else value


def one_of(*allowed: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if value not in allowed:
            raise ValueError(f"give one of {', '.join(allowed)}")
        return str(value)

    return parse


def size_in_bytes(value: object) -> int:
    match = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([MGT])I?B?", str(value).upper())
    if not match:
        raise ValueError("give a size such as 4GB or 800MB")
    return int(float(match[1]) * 1000 ** (2 + "MGT".index(match[2])))


def truth_value(value: object) -> float | str | dict[str, float]:
    """A number, a column, or a number for each parameter."""
    if isinstance(value, str) and "=" in value:
        value = dict(pair.rpartition("=")[::2] for pair in names(value))
    if isinstance(value, Mapping):
        return {word(name): real(number) for name, number in value.items()}
    try:
        return real(value)
    except ValueError:
        return word(value)


def above_zero(value: object) -> float:
    if real(value) <= 0:
        raise ValueError("give a number above 0")
    return real(value)


def size_or_column(value: object) -> float | str:
    try:
        real(value)
    except ValueError:
        return word(value)
    return above_zero(value)


def pixel_value(value: object) -> str:
    if not re.fullmatch(r"none|-?[0-9]{1,9}", str(value).lower()):
        raise ValueError("give a whole number, or none")
    return str(value).lower()


class Arrays(str):
    """An array for each row, under the name of the column that stands for them."""

    role: str
    items: Any


def column_or_arrays(role: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if isinstance(value, str | Mapping) or not hasattr(value, "__len__"):
            return word(value)
        arrays = Arrays(f"{role}_array")
        # A pandas column is indexed by label, and the rows go by position.
        arrays.role, arrays.items = role, list(value) if hasattr(value, "iloc") else value
        return arrays

    return parse


def option(
    parse: Callable[[Any], Any], metavar: str, about: str, default: Any = None, *, defines_run: bool = True
) -> Any:
    """`defines_run` is false for what may differ between two loads of one run."""
    metadata = {"parse": parse, "metavar": metavar, "about": about, "defines_run": defines_run}
    return dataclasses.field(default=default, metadata=metadata)


def setting(parse: Callable[[Any], Any], metavar: str, about: str, default: Any = None) -> Any:
    return option(parse, metavar, about, default, defines_run=False)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What `summarize` takes, and `performance` and `evaluate` with it."""

    by: tuple[str, ...] = option(names, "A,B", "One result cell for each combination of these columns.", ())
    subgroup: tuple[tuple[str, ...], ...] = option(
        name_lists, "A[,B]", "Also each level of this column, or of this intersection. Repeatable.", ()
    )
    method: str | None = option(word, "COL", "The methods under comparison: a key, like --by.")
    reference: str | None = option(word, "VALUE", "The method to compare with. Default: the first, sorted.")
    id: tuple[str, ...] = option(names, "COL[,COL]", "The replicate or sample. It pairs the methods.", ())
    cluster: str | None = option(
        word, "COL|none", "Rows that share this value are dependent. Default: patient_id, if there is one."
    )
    status: str | None = option(word, "COL", "Count a row only where this is 'success' or true.")
    success: str | None = option(word, "VALUE", "Another word for success in --status.")
    schema: tuple[Any, ...] = setting(
        several, "SCHEMA", "A YAML file, a folder or a built-in. Repeatable.", ()
    )
    metric: tuple[str, ...] = option(names, "A,B|all", "Only these metrics.", ())
    confidence: float = option(level, "LEVEL", "Level of the reported intervals.", 0.95)

    path_keys: str | None = option(word, "PATTERN", "Keys in the path, as in '{model}/fold_{fold}.csv'.")
    encoding: str = setting(word, "NAME", "Encoding of text files.", "utf-8")
    sheet: str | None = setting(word, "NAME", "The sheet to read from a workbook.")

    db: Path | None = setting(path, "PATH", "Keep the run in this DuckDB file.")
    name: str | None = setting(run_name, "NAME", "The run's name. Default: the first file's stem.")
    append: bool = setting(switch, "", "Add these rows to the stored run.", False)
    replace: bool = setting(switch, "", "Replace the stored run.", False)

    view: str | None = setting(word, "VIEW", "summary, subgroups, gaps, disparity, comparison or folds.")
    format: str | None = setting(one_of(*FORMATS), "|".join(FORMATS), "How to print the result.")
    output: Path | None = setting(path, "FILE", "Write to this file, in the format of its extension.")

    engine: str = setting(one_of("duckdb", "spark"), "duckdb|spark", "Where the SQL runs.", "duckdb")
    threads: int | None = setting(whole(1), "N", "Threads for SQL. Default: all cores.")
    memory_limit: int | None = setting(size_in_bytes, "SIZE", "Spill to disk to stay within this, as in 4GB.")
    config: Any = setting(path_or_object, "FILE", "These options as YAML. Flags win.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From flags or keywords, over what their `config` file holds. None means not given."""
        values = cls.parsed(given)
        if config := values.get("config"):
            values = cls._read_config(config) | values
        options = cls(**values)
        options.check()
        return options

    @classmethod
    def parsed(cls, given: Mapping[str, Any], source: str = "") -> dict[str, Any]:
        from measurand.declared import choices

        fields = {field.name: field for field in dataclasses.fields(cls)}
        values = {}
        for key, value in given.items():
            name = str(key).replace("-", "_")
            if name not in fields:
                raise UsageError(f"{source}There is no option {key!r}. {choices(name, fields, 99)}")
            try:
                if value is not None:
                    values[name] = fields[name].metadata["parse"](value)
            except (ValueError, csv.Error) as failure:
                raise UsageError(f"{source}{flag(name)} cannot be {repr(value)[:80]}: {failure}.") from None
            except UsageError as failure:
                raise UsageError(f"{source}{flag(name)}: {failure}") from None
        return values

    @classmethod
    def _read_config(cls, config: object) -> dict[str, Any]:
        from measurand.declared import read_yaml

        source, content = "config", config
        if isinstance(config, Path):
            source, content = str(config), read_yaml(config, UsageError)
        elif dataclasses.is_dataclass(config) and not isinstance(config, type):
            content = {"evaluation": dataclasses.asdict(config)}
        if not isinstance(content, dict) or "config" in content:
            raise UsageError(
                f"{source} must map options to values, as in `by: [n]`, and name no other config."
            )
        return cls.parsed(cls.from_config(content), f"{source}: ")

    @classmethod
    def from_config(cls, content: dict[str, Any]) -> dict[str, Any]:
        return content

    def definition(self) -> dict[str, Any]:
        """The options that make a run what it is, where they differ from their defaults."""
        return {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if field.metadata["defines_run"] and getattr(self, field.name) != field.default
        }

    @property
    def files(self) -> list[Path]:
        """The files that options name, other than the output."""
        values = [getattr(self, field.name) for field in dataclasses.fields(self) if field.name != "output"]
        schemas = [Path(each) for each in self.schema if isinstance(each, str | os.PathLike)]
        return [value for value in values if isinstance(value, Path)] + schemas

    def needs(self, name: str, *others: str) -> None:
        """Refuse an option that would have no effect without one of `others`."""

        def is_given(each: str) -> bool:
            value = getattr(self, each)
            return value is not None and value is not False and value != ()

        if is_given(name) and not any(map(is_given, others)):
            raise UsageError(f"{flag(name)} needs {' or '.join(map(flag, others))}.")

    def check(self) -> None:
        self.needs("reference", "method")
        self.needs("success", "status")
        self.needs("append", "db")
        self.needs("replace", "db")
        if self.append and self.replace:
            raise UsageError("Give --append or --replace, not both.")
        if len(self.id) > 1 and not self.cluster:
            raise UsageError(
                f"The id has several columns, so its rows may depend on each other. Add --cluster {self.id[0]} "
                "(or whichever column they share), or --cluster none if they are independent."
            )


@dataclass(frozen=True, kw_only=True)
class PerformanceOptions(Options):
    estimate: str | None = option(word, "COL", "The estimates, or a vector field of them. Required.")
    se: str | None = option(word, "COL", "Their standard errors.")
    truth: float | str | dict[str, float] | None = option(
        truth_value, "NUMBER|COL|P=V,..", "The true value, its column, or one for each parameter."
    )
    parameter: str | None = option(word, "COL", "Which parameter a row estimates.")
    lower: str | None = option(word, "COL", "The simulated intervals' lower limits.")
    upper: str | None = option(word, "COL", "The simulated intervals' upper limits.")
    df: str | None = option(word, "COL", "Degrees of freedom, for t intervals from --se.")
    nominal: float | None = option(level, "LEVEL", "Level of the simulated intervals. Default: 0.95.")
    null: float | None = option(real, "NUMBER", "The value that power tests against. Default: 0.")
    mcse: str = option(
        one_of("delta", "normal"),
        "delta|normal",
        "'normal' gives the published MCSEs of the SE measures.",
        "delta",
    )
    replicates: int | None = option(
        whole(1), "N", "Replicates a cell should have; absent ones count as missing."
    )
    complete_cases: bool = option(switch, "", "Drop a replicate that lacks its SE from every measure.", False)
    common_replicates: bool = option(switch, "", "Keep only replicates that every method finished.", False)

    def check(self) -> None:
        super().check()
        if not self.estimate:
            raise UsageError("Name the column of estimates with --estimate.")
        self.needs("lower", "upper")
        self.needs("upper", "lower")
        self.needs("df", "se")
        for name in ("nominal", "null", "complete_cases"):
            self.needs(name, "se", "lower")
        self.needs("common_replicates", "method")
        self.needs("common_replicates", "id")
        if self.df and self.lower:
            raise UsageError(
                "--df builds intervals from --se, and --lower and --upper give them. Keep one way."
            )


TASKS = (
    "binary_classification",
    "multiclass_classification",
    "ordinal_classification",
    "regression",
    "survival",
    "segmentation",
    "detection",
)


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(Options):
    # Each task takes only some of these.
    TASK_FLAGS: ClassVar = (
        *("truth", "prediction", "score", "positive", "classes", "threshold", "event"),
        *("image", "heatmap", "ignore_index", "distance", "spacing", "matching", "tune_thresholds"),
    )

    task: str | None = option(one_of(*TASKS), "TASK", f"Required. One of {', '.join(TASKS)}.")
    truth: str | None = option(
        column_or_arrays("truth"), "COL", "The true label, value or time, or the path of a mask or points."
    )
    prediction: str | None = option(
        column_or_arrays("prediction"),
        "COL",
        "The predicted label, value or time, or the path of a mask or points.",
    )
    score: str | None = option(word, "COL|PATTERN", "The score or risk, or one for each class: 'p_{class}'.")
    positive: str | None = option(word, "LABEL", "The positive class, or the value that marks an event.")
    classes: tuple[str, ...] = option(names, "A,B,C", "The classes, in order.", ())
    threshold: float | None = option(real, "NUMBER", "A score at or above this is positive. Default: 0.5.")
    event: str | None = option(word, "COL", "For survival: whether the event was seen.")
    ignore_index: str | None = option(pixel_value, "N|none", "True pixels to leave out. Default: 255.")
    distance: float | None = option(above_zero, "D", "For detection: how far apart matched points may lie.")
    spacing: float | str | None = option(
        size_or_column, "NUMBER|COL", "A pixel's size in the units of --distance. Default: 1."
    )
    matching: str | None = option(
        one_of("optimal", "greedy"), "optimal|greedy", "The most pairs, or by score. Default: optimal."
    )
    tune_thresholds: bool = option(
        switch, "", "Choose each class's score threshold on the tune split.", False
    )
    image: str | None = setting(
        column_or_arrays("image"), "COL", "Paths of the pictures to draw overlays on."
    )
    heatmap: str | None = setting(
        column_or_arrays("heatmap"), "COL", "Paths of detection heatmaps, (C, H, W)."
    )
    dataset: Any = setting(path_or_object, "FILE", "More columns for each sample, joined on the id.")
    splits: Any = setting(path_or_object, "FILE", "Each sample's split and fold, joined on the id.")
    holdout_test: bool = setting(switch, "", "Leave out every split whose name starts with 'test'.", False)
    overwrite_test: bool = setting(
        switch, "", "Score a test set again, in place of its earlier result.", False
    )
    out_dir: Path | None = setting(path, "DIR", "Write metrics and predictions here, as soma's files.")
    save_segmentation_overlays: bool = setting(switch, "", "Draw masks under --out-dir.", True)
    save_segmentation_probabilities: bool = setting(switch, "", "Save float16 probabilities there.", False)
    save_detection_overlays: bool = setting(switch, "", "Draw points and matches under --out-dir.", True)
    save_detection_heatmaps: bool = setting(switch, "", "Draw and save each --heatmap there.", False)
    resample: str | None = option(
        one_of("bootstrap", "permutation"), "bootstrap|permutation", "Resample, for small samples."
    )
    resamples: int | None = option(whole(19, MAX_RESAMPLES), "N", "How many resamples. Default: 1000.")
    seed: int | None = option(whole(0), "N", "Seed of the resamples. Default: 0.")

    @classmethod
    def from_config(cls, content: dict[str, Any]) -> dict[str, Any]:
        """Takes soma's `evaluation:` block, also from a file that configures the rest of soma."""
        if "evaluation" not in content:
            return content
        block = content["evaluation"] or {}
        if not isinstance(block, dict):
            raise UsageError("`evaluation:` must map keys to values, as in `metrics: [auroc]`.")
        subgroups = block.get("subgroups") or {}
        if not isinstance(subgroups, dict) or set(subgroups) - {"columns"}:
            raise UsageError("In `evaluation:`, `subgroups` takes one key, as in `columns: [center, grade]`.")
        columns = [[name] for name in several(subgroups.get("columns") or [])]
        ours = {key: value for key, value in content.items() if key != "evaluation"}
        if any(isinstance(value, dict) for value in ours.values()):
            # Other sections mark the file as soma's, whose `seed` or `task` is not our option of that name.
            warn(f"Only `evaluation:` is read from a soma config, and not {', '.join(map(str, ours))}.")
            ours = {}
        rest = {key: value for key, value in block.items() if key not in ("metrics", "subgroups")}
        return {"metric": block.get("metrics") or None, "subgroup": columns or None, **rest, **ours}

    def check(self) -> None:
        super().check()
        if not self.task:
            raise UsageError(f"Name the task with --task: {', '.join(TASKS)}.")
        self.needs("resamples", "resample")
        self.needs("seed", "resample")
        if self.tune_thresholds and self.threshold is not None:
            raise UsageError("Give --threshold or --tune-thresholds, not both.")
        if self.arrays and self.task not in ("segmentation", "detection"):
            raise UsageError(f"For {self.task}, {flag(self.arrays[0].role)} takes the name of one column.")
        self._check_pictures()

    def _check_pictures(self) -> None:
        """One `evaluation:` block may serve several tasks, so another task's toggle only draws a warning."""
        for field in dataclasses.fields(self):
            if field.name.startswith("save_") and getattr(self, field.name) != field.default:
                if field.name.startswith(f"save_{self.task}_"):
                    self.needs(field.name, "out_dir")
                else:
                    warn(f"{field.name} has no effect on {self.task}.")
        if self.task == "detection":
            self.needs("save_detection_heatmaps", "heatmap")
            self.needs("heatmap", "save_detection_heatmaps")
        if self.image and not self.out_dir:
            warn("--image is only drawn on, and without --out-dir nothing is drawn.")

    @property
    def arrays(self) -> list[Arrays]:
        return [value for value in vars(self).values() if isinstance(value, Arrays)]
