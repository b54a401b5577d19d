"""The four default binary metrics with pandas and scikit-learn: sklearn_script.py CSV SUBGROUP..."""

import sys

import pandas as pd
from sklearn.metrics import average_precision_score, balanced_accuracy_score, f1_score, roc_auc_score

METRICS = {
    "auroc": roc_auc_score,
    "balanced_accuracy": lambda truth, score: balanced_accuracy_score(truth, score >= 0.5),
    "auprc": average_precision_score,
    "f1": lambda truth, score: f1_score(truth, score >= 0.5),
}

if __name__ == "__main__":
    path, *subgroups = sys.argv[1:]
    frame = pd.read_csv(path)
    groups = [("overall", None, frame)]
    groups += [(column, level, rows) for column in subgroups for level, rows in frame.groupby(column)]
    results = [
        (subgroup, level, name, metric(rows["y"].to_numpy(), rows["p"].to_numpy()))
        for subgroup, level, rows in groups
        for name, metric in METRICS.items()
    ]
    pd.DataFrame(results, columns=["subgroup", "level", "metric", "estimate"]).to_csv(sys.stdout, index=False)
