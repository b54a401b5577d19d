"""Write made-up tiles of tissue, with true and predicted masks and cell points, and tiles.csv that lists them."""

from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

SIDE = 128
rng = np.random.default_rng(1)
y, x = np.mgrid[:SIDE, :SIDE]
Path("tiles").mkdir(exist_ok=True)
rows = []
for number in range(24):
    name, site = f"tile_{number:02}", "AB"[number // 2 % 2]
    blur = {"A": 2, "B": 4}[site]
    truth, prediction = np.zeros((2, SIDE, SIDE), np.uint8)
    for label in (1, 2, 3):
        disc = rng.uniform([20, 20, 12], [108, 108, 30])
        for mask, (left, top, radius) in ((truth, disc), (prediction, disc + rng.normal(0, blur, 3))):
            mask[np.hypot(x - left, y - top) < radius] = label
    photo = (220 - 30.0 * truth + rng.normal(0, 8, truth.shape)).clip(0, 255).astype(np.uint8)
    row = {
        "sample_id": name,
        "patient_id": number // 2,
        "site": site,
        "split": "tune" if number < 8 else "test",
    }
    for column, pixels in (("mask", truth), ("predicted_mask", prediction), ("photo", photo)):
        row[column] = f"tiles/{name}_{column}.png"
        Image.fromarray(pixels).save(row[column])

    cells, strays = rng.uniform(4, SIDE - 4, (20, 2)), rng.uniform(4, SIDE - 4, (6, 2))
    kinds = rng.choice(["tumour", "immune"], 26)
    found = np.vstack([cells + rng.normal(0, blur / 2, cells.shape), strays])
    scores = np.concatenate([rng.beta(5, 2, 20), rng.beta(2, 4, 6)])
    tables = {
        "cells": {"x": cells[:, 0], "y": cells[:, 1], "class": kinds[:20]},
        "predicted_cells": {"x": found[:, 0], "y": found[:, 1], "class": kinds, "score": scores},
    }
    for column, table in tables.items():
        row[column] = f"tiles/{name}_{column}.csv"
        pl.DataFrame(table).write_csv(row[column])
    rows.append(row)
pl.DataFrame(rows).write_csv("tiles.csv")
