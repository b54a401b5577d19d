"""The four default binary metrics with polars-ds: polars_ds_script.py PARQUET SUBGROUP..."""

import sys

import polars as pl
import polars_ds as pds


def binary_metrics(rows, subgroups):
    aggregates = [pds.query_binary_metrics("y", "p").alias("metrics"), pl.col("y").mean().alias("prevalence")]
    overall = rows.select(*aggregates, subgroup=pl.lit("overall"), level=pl.lit(None, pl.String))
    levels = [
        rows.group_by(level=column)
        .agg(aggregates)
        .with_columns(pl.col("level").cast(pl.String), subgroup=pl.lit(column))
        for column in subgroups
    ]
    recall, prevalence = pl.col("recall"), pl.col("prevalence")
    # This follows from what polars-ds returns, which saves a pass over the rows.
    false_positive_rate = recall * (1 / pl.col("precision") - 1) * prevalence / (1 - prevalence)
    return (
        pl.concat(pl.collect_all([overall, *levels]), how="diagonal")
        .unnest("metrics")
        .select(
            "subgroup",
            "level",
            auroc="roc_auc",
            balanced_accuracy=(recall + 1 - false_positive_rate) / 2,
            auprc="avg_precision",
            f1="f",
        )
        .unpivot(index=["subgroup", "level"], variable_name="metric", value_name="estimate")
    )


if __name__ == "__main__":
    path, *subgroups = sys.argv[1:]
    print(binary_metrics(pl.read_parquet(path).lazy(), subgroups).write_csv(), end="")
