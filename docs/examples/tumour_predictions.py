"""Write tumours.csv: two models' cross-validated predictions of malignancy. Needs scikit-learn.

The data are the Breast Cancer Wisconsin (Diagnostic) set of Wolberg, Street and Mangasarian, from the UCI
Machine Learning Repository, as scikit-learn ships it.
"""

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

data = load_breast_cancer()
malignant = 1 - data.target
samples = pl.DataFrame({"sample_id": range(len(malignant)), "malignant": malignant}).with_columns(
    size=np.where(data.data[:, 0] > 14, "large", "small"),
    texture=np.where(data.data[:, 1] > 19, "coarse", "fine"),
)
models = {"logistic": make_pipeline(StandardScaler(), LogisticRegression()), "bayes": GaussianNB()}
pl.concat(
    samples.with_columns(
        model=pl.lit(name), p=cross_val_predict(model, data.data, malignant, method="predict_proba")[:, 1]
    )
    for name, model in models.items()
).write_csv("tumours.csv")
