"""Binary, multiclass and ordinal classification."""

import math
from itertools import pairwise
from typing import ClassVar

from sqlglot import exp

from measurand.analysis.evaluation.consistency import check_shared_labels
from measurand.analysis.evaluation.task import (
    CLASS,
    MAX_CLASSES,
    Roles,
    Task,
    class_columns,
    is_whole,
    label_of,
    read_labels,
)
from measurand.analysis.reading import Reading
from measurand.compile.source import Table
from measurand.compile.tree import Node, number, sql
from measurand.compile.validator import Rule
from measurand.errors import InputError
from measurand.read import Inputs, Kind
from measurand.store import checks
from measurand.store.session import Session

# Probabilities that were rounded for a file still add up to about 1.
ROUNDING_SLACK = 0.05
# With ties this heavy, counting the rows at each score is quicker than ranking them.
ROWS_PER_TIED_SCORE = 100


def _as_numbers(labels: list[str]) -> list[float] | None:
    try:
        return [float(label) for label in labels]
    except ValueError:
        return None


class _Classification(Task):
    soma_names: ClassVar[dict[str, tuple[str, ...]]] = {
        "truth": ("true_label", "label"),
        "prediction": ("predicted_label",),
        "score": (f"prob_{CLASS}",),
    }
    flags: ClassVar[tuple[str, ...]] = ("truth", "prediction", "score", "classes")
    has_scale: ClassVar[bool] = False

    @property
    def labels(self) -> list[str]:
        return [column for column in (self.options.truth, self.options.prediction) if column]

    def score_columns(self, columns: list[str]) -> dict[str, str]:
        """Each class's column, in the order of the classes."""
        pattern = self.options.score or ""
        found = class_columns(pattern, [column for column in columns if column not in self.labels])
        order = self.classes or sorted(
            found, key=lambda label: (not is_whole(label), is_whole(label) and int(label), label)
        )
        if absent := [label for label in order if label not in found]:
            raise InputError(
                f"There is no column {pattern.replace(CLASS, absent[0])!r} for the class {absent[0]!r}."
            )
        if len(order) < 2:
            raise InputError(
                f"--score must match one column for each class, as 'p_{CLASS}' does, but {pattern!r} matches "
                f"{len(order)}. The columns are: {', '.join(columns[:40])}."
            )
        return {label: found[label] for label in order}

    def read_class_scores(self, reading: Reading, inputs: Inputs) -> None:
        scores = self.score_columns(inputs.columns) if self.options.score else {}
        self.read_numbers(reading, inputs, "score", list(scores.values()))
        remedy = (
            f"Each class needs a column {self.options.score!r}. Correct these labels, or add their columns."
        )
        read_labels(
            reading, inputs, self.labels, self.classes or list(scores), None if self.classes else remedy
        )

    def scored_classes(self, session: Session, table: Table) -> list[str]:
        return list(self.score_columns(list(table.types)))

    def listed(self, table: Table, labels: list[str]) -> Node:
        return exp.Array(expressions=[table.value_like(self.labels[0], label) for label in labels])

    def class_scores(self, table: Table) -> tuple[Node, Node]:
        """The scores as a list, NULL if any is missing, and the class with the highest (the first, of equals)."""
        columns = self.score_columns(list(table.types))
        scores = exp.Array(expressions=[table.number(column) for column in columns.values()])
        complete = sql("CASE WHEN list_count(:scores) = :n THEN :scores END", scores=scores, n=len(columns))
        best = sql(
            ":classes[list_position(:scores, list_max(:complete))]",
            classes=self.listed(table, list(columns)),
            scores=complete,
            complete=scores,
        )
        return complete, best

    def are_probabilities(self, session: Session, table: Table, columns: list[str]) -> bool:
        scores = exp.Array(expressions=[table.number(column) for column in columns])
        template = (
            "CASE WHEN list_count(:s) < :n THEN NULL WHEN list_min(:s) < 0 THEN 9 ELSE list_sum(:s) END"
        )
        total = sql(template, s=scores, n=len(columns))
        return self.lies_between(session, table, total, 1 - ROUNDING_SLACK, 1 + ROUNDING_SLACK)

    def check(self, session: Session, table: Table) -> None:
        if CLASS in (self.options.score or ""):
            self._check_class_scores(session, table)
        elif len(self.labels) == 2 and not self.classes and not self.has_scale:
            check_shared_labels(session, table, *self.labels)

    def _check_class_scores(self, session: Session, table: Table) -> None:
        """A pattern may catch a column such as `p_value`, whose "class" would then win the rows."""
        columns = self.score_columns(list(table.types))
        true = set(map(label_of, checks.levels(session, table, self.labels[0], MAX_CLASSES)))
        seen = [column for label, column in columns.items() if label in true]
        if (
            not self.classes
            and 1 < len(seen) < len(columns)
            and not self.are_probabilities(session, table, list(columns.values()))
            and self.are_probabilities(session, table, seen)
        ):
            strays = ", ".join(repr(column) for label, column in columns.items() if label not in true)
            raise InputError(
                f"{self.options.score!r} also matches {strays}, which is for no true label, and the scores add up "
                "to 1 without it. List the classes in --classes."
            )

    def check_joining(self, stored: Table, arrived: Table) -> None:
        """A row that lacks one class's score lacks them all."""
        if CLASS in (self.options.score or ""):
            was, now = (self.score_columns(list(table.types)) for table in (stored, arrived))
            if was.keys() != now.keys():
                raise InputError(
                    f"The run has scores for the classes {', '.join(was)}, and these rows for {', '.join(now)}. "
                    "Give every row a score for every class, or load these under another --name."
                )

    def place(self, table: Table, label: Node) -> Node | None:
        """A label's place on the scale, where there is one. Whole numbers in a row are their own places."""
        classes = self.classes
        steps = all(map(is_whole, classes)) and [int(c) - i for i, c in enumerate(classes)]
        if classes and not (steps and len(set(steps)) == 1):
            return sql(
                "CAST(list_position(:classes, :label) - 1 AS DOUBLE)",
                classes=self.listed(table, classes),
                label=label,
            )
        return sql("TRY_CAST(:label AS DOUBLE)", label=label) if classes or self.has_numbers(table) else None

    def has_numbers(self, table: Table) -> bool:
        # On a scale, words are refused unless --classes orders them.
        return self.has_scale or table.is_numeric(self.labels[0])

    def predicted_label(self, table: Table, roles: Roles) -> Node:
        return roles.values["prediction"]

    def sample_fields(self, table: Table, roles: Roles) -> dict[str, Node]:
        given = self.options.prediction
        fields = {
            "true_label": table.column(self.labels[0]),
            "predicted_label": table.column(given) if given else self.predicted_label(table, roles),
        }
        if "scores" in roles.values:
            return fields | {"probabilities": roles.values["scores"]}
        return fields | ({"raw_score": roles.values["score"]} if "score" in roles.values else {})


class Binary(_Classification):
    soma_names: ClassVar[dict[str, tuple[str, ...]]] = {
        **_Classification.soma_names,
        "score": (f"prob_{CLASS}", "raw_score"),
    }
    flags = (*_Classification.flags, "positive", "threshold")

    def _scores(self, columns: list[str]) -> dict[str, str]:
        """The positive class's column and, where a pattern finds it, the other's."""
        score = self.options.score
        if not score or CLASS not in score:
            return {self.positive: score} if score else {}
        found = class_columns(score, [column for column in columns if column not in self.labels])
        if len(found) > 2 or self.positive not in found:
            raise InputError(
                f"{score!r} matches the classes {', '.join(found) or '(none)'}, and a binary task needs two at most, "
                f"with the positive one, {self.positive!r}, among them. Check --task and --positive, or give "
                "--score one column."
            )
        return self.score_columns(columns) if len(found) == 2 else found

    def read(self, reading: Reading, inputs: Inputs) -> None:
        self.require(inputs.columns, "truth")
        self.require(inputs.columns, "score", "prediction")
        if self.options.threshold is not None:
            self.require(inputs.columns, "score")
        scores = self._scores(inputs.columns)
        self.read_numbers(reading, inputs, "score", list(scores.values()))
        reading.ranked_by = scores.get(self.positive)
        if len(scores) == 2 and not self.classes:
            # With labels 1 and 2, prob_1 of prob_0 and prob_1 is not the score of label 1.
            remedy = (
                "Those are the classes of the score columns. Or give --score the positive class's column."
            )
            read_labels(reading, inputs, self.labels, list(scores), remedy)
        else:
            self.read_two_classes(reading, inputs, self.labels, "is positive")

    def check(self, session: Session, table: Table) -> None:
        if len(self._scores(list(table.types))) < 2:
            self.check_two_classes(session, table, self.labels)

    def check_joining(self, stored: Table, arrived: Table) -> None:
        """Only the positive class's score is read, and both have it."""

    def scored_classes(self, session: Session, table: Table) -> list[str]:
        named = self.classes or list(self._scores(list(table.types)))
        if len(named) == 2:
            return named
        seen = [label_of(each) for column in self.labels for each in checks.levels(session, table, column, 3)]
        negative = next(label for label in [*seen, "0", "1"] if label != self.positive)
        return [self.positive, negative] if self.positive == "0" else [negative, self.positive]

    def _probabilities(self, table: Table) -> Node:
        """In the order of the classes."""
        scores: list[Node] = [table.number(column) for column in self._scores(list(table.types)).values()]
        if len(scores) == 1:
            is_first = self.positive == (self.classes or ["0"])[0]
            scores.insert(int(is_first), sql("1 - :score", score=scores[0]))
        return exp.Array(expressions=scores)

    def roles(self, table: Table, session: Session) -> Roles:
        options, column = self.options, self._scores(list(table.types)).get(self.positive)
        roles = Roles(discrete={"truth", "prediction"}, beside={"prevalence": "truth"})
        roles.values["truth"] = self.is_positive(table, self.labels[0])
        if options.prediction:
            roles.values["prediction"] = self.is_positive(table, options.prediction)
        if not column:
            roles.lacking = dict.fromkeys(["score", "probability"], "--score")
            return roles
        score = roles.values["score"] = table.number(column)
        if checks.count_roughly_distinct(session, table, column) * ROWS_PER_TIED_SCORE <= table.rows:
            roles.discrete.add("score")
        in_unit_range = self.lies_between(session, table, score, 0, 1)
        if not in_unit_range:
            roles.lacking["probability"] = "scores between 0 and 1"
        if options.threshold is not None:
            roles.values["prediction"] = sql(
                "CAST(:score >= :cut AS DOUBLE)", score=score, cut=options.threshold
            )
        elif in_unit_range and not options.prediction:
            template = "CASE WHEN :score BETWEEN 0 AND 1 THEN CAST(:score >= 0.5e0 AS DOUBLE) END"
            roles.values["prediction"] = sql(template, score=score)
        elif not options.prediction:
            roles.lacking["prediction"] = "--threshold, because some scores lie outside 0..1"
            roles.surprises.add("prediction")
        if in_unit_range:
            roles.values["scores"] = self._probabilities(table)
        return roles

    def predicted_label(self, table: Table, roles: Roles) -> Node:
        truth = table.column(self.labels[0])
        positive = table.value_like(self.labels[0], self.positive)
        named = self.classes or list(self._scores(list(table.types)))
        negatives = [table.value_like(self.labels[0], c) for c in [*named, "0"] if c != self.positive]
        if self.options.positive and len(named) < 2:
            template = "(SELECT min(:truth) FROM :rows AS stored WHERE :truth <> :positive)"
            negatives = [sql(template, truth=truth, rows=table.node, positive=positive)]
        template = "CASE :called WHEN 1 THEN :positive WHEN 0 THEN :negative END"
        return sql(template, called=roles.values.get("prediction"), positive=positive, negative=negatives[0])


class Multiclass(_Classification):
    def read(self, reading: Reading, inputs: Inputs) -> None:
        self.require(inputs.columns, "truth")
        self.require(inputs.columns, "score", "prediction")
        self.read_class_scores(reading, inputs)

    def roles(self, table: Table, session: Session) -> Roles:
        truth = table.column(self.labels[0])
        roles = Roles({"truth": truth}, discrete={"truth", "prediction", "truth_rank", "prediction_rank"})
        roles.text = set() if self.has_numbers(table) else {"truth", "prediction"}
        if self.options.score:
            columns = self.score_columns(list(table.types))
            classes = self.listed(table, list(columns))
            scores, roles.values["prediction"] = self.class_scores(table)
            index = sql("list_position(:classes, :truth)", classes=classes, truth=truth)
            score = sql("(:scores)[:index]", scores=scores, index=index)
            roles.values |= {"scores": scores, "truth_index": index, "score": score}
            if not self.are_probabilities(session, table, list(columns.values())):
                roles.lacking["probability"] = "scores that are probabilities, and add up to 1 in each row"
        else:
            roles.lacking = dict.fromkeys(["score", "scores", "probability"], f"--score, as in 'p_{CLASS}'")
        if self.options.prediction:
            roles.values["prediction"] = table.column(self.options.prediction)
        for role in ("truth", "prediction"):
            if place := self.place(table, roles.values[role]):
                roles.values[f"{role}_rank"] = place
            else:
                roles.lacking[f"{role}_rank"] = "--classes, to put the labels in order"
        return roles


class Ordinal(_Classification):
    soma_names: ClassVar[dict[str, tuple[str, ...]]] = {
        **_Classification.soma_names,
        "score": ("raw_score", f"prob_{CLASS}"),
    }
    has_scale = True

    @property
    def _has_one_score(self) -> bool:
        return bool(self.options.score) and CLASS not in str(self.options.score)

    def read(self, reading: Reading, inputs: Inputs) -> None:
        self.require(inputs.columns, "truth")
        self.require(inputs.columns, "prediction", "score")
        if self._has_one_score:
            self.read_numbers(reading, inputs, "score", [self.options.score])
            read_labels(reading, inputs, self.labels, self.classes)
        else:
            self.read_class_scores(reading, inputs)
        for column in () if self.classes else self.labels:
            if reading.kinds[column] is Kind.LABEL:
                remedy = "Words have no order of their own. List them from lowest to highest in --classes."
                reading.add(
                    column,
                    Kind.LABEL,
                    [Rule("must hold whole numbers", remedy, lambda x: x.str.contains(r"^-?[0-9]{1,15}$"))],
                )

    def _nearest(self, table: Table, score: Node) -> Node:
        """The place of the nearest class. A score is on the scale of the labels, where words count from 0."""
        if values := _as_numbers(self.classes):
            ordered = sorted(zip(values, self.classes, strict=True))
            steps = [
                exp.If(
                    this=sql(":score < :cut", score=score, cut=(value + above) / 2),
                    true=table.value_like(self.labels[0], label),
                )
                for (value, label), (above, _) in pairwise([*ordered, (math.inf, "")])
            ]
            steps[-1].set("this", sql(":score IS NOT NULL", score=score))
            return self._place(table, exp.Case(ifs=steps))
        if self.classes:
            low, high = (
                self._place(table, table.value_like(self.labels[0], self.classes[i])) for i in (0, -1)
            )
        else:
            truth = self._place(table, table.column(self.labels[0]))
            low, high = (
                sql(f"(SELECT {end}(:truth) FROM :rows AS stored)", truth=truth, rows=table.node)
                for end in ("min", "max")
            )
        template = "CASE WHEN :score IS NOT NULL THEN least(greatest(floor(:score + 0.5e0), :low), :high) END"
        return sql(template, score=score, low=low, high=high)

    def _place(self, table: Table, label: Node) -> Node:
        return self.place(table, label) or number(None)

    def roles(self, table: Table, session: Session) -> Roles:
        options = self.options
        values = {"truth": self._place(table, table.column(self.labels[0]))}
        if options.score and self._has_one_score:
            values["score"] = table.number(options.score)
        if options.prediction:
            values["prediction"] = self._place(table, table.column(options.prediction))
        elif self._has_one_score:
            values["prediction"] = self._nearest(table, values["score"])
        else:
            values["scores"], best = self.class_scores(table)
            values["prediction"] = self._place(table, best)
        values |= {"truth_rank": values["truth"], "prediction_rank": values["prediction"]}
        return Roles(values, discrete=set(values) - {"score", "scores"})

    def predicted_label(self, table: Table, roles: Roles) -> Node:
        place = sql("CAST(:place AS BIGINT)", place=roles.values["prediction"])
        if not self.classes:
            return place
        first = self._place(table, table.value_like(self.labels[0], self.classes[0]))
        classes = self.listed(table, self.classes)
        return sql(":classes[:place - CAST(:first AS BIGINT) + 1]", classes=classes, place=place, first=first)
