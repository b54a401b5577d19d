"""Dice and IoU of PNG masks, against a loop of Pillow and per-class NumPy comparisons."""

import csv

from harness.comparison import Comparison, Peer
from harness.folders import cache_folder
from harness.jobs import Call

SIDE, CLASSES = 512, 8
# The listing goes round these, which keeps the cache small and spares neither side any work.
DISTINCT = 100


def listing(images):
    import numpy as np
    from PIL import Image
    from scipy.ndimage import zoom

    folder = cache_folder() / f"masks_{SIDE}_{CLASSES}"
    folder.mkdir(exist_ok=True)
    for number in range(min(images, DISTINCT)):
        if not (folder / f"p{number}.png").exists():
            rng = np.random.default_rng(number)
            field = rng.random((8, 8))
            for side, noise in (("t", 0), ("p", 0.03)):
                smooth = zoom(field + rng.normal(0, noise, field.shape), SIDE // 8, order=2)
                mask = (smooth * CLASSES).clip(0, CLASSES - 1).astype(np.uint8)
                Image.fromarray(mask).save(folder / f"{side}{number}.png")
    path = folder / f"listing_{images}.csv"
    lines = (f"{i},t{i % DISTINCT}.png,p{i % DISTINCT}.png\n" for i in range(images))
    path.write_text("sample_id,mask_path,pred_path\n" + "".join(lines))
    return path


def ours(stopwatch, path, warm_up):
    import measurand as ms

    ms.evaluate(warm_up, task="segmentation").view()
    with stopwatch:
        view = ms.evaluate(path, task="segmentation").view()
    return dict(view.select("metric", "estimate").rows())


def loop(stopwatch, path):
    from pathlib import Path

    import numpy as np
    from PIL import Image

    path, scores = Path(path), []
    with stopwatch:
        for row in csv.DictReader(path.read_text().splitlines()):
            truth, found = (np.asarray(Image.open(path.parent / row[c])) for c in ("mask_path", "pred_path"))
            kept, classes = truth != 255, []
            for label in range(CLASSES):
                true, called = truth == label, (found == label) & kept
                both, mass = (true & called).sum(), true.sum() + called.sum()
                if mass:
                    classes.append((2 * both / mass, both / (mass - both)))
            scores.append(np.mean(classes, axis=0))
    return dict(zip(("mean_dice", "mean_iou"), np.mean(scores, axis=0).tolist(), strict=True))


def comparison(scale):
    images = max(20, round(1000 * scale))
    path, warm_up = listing(images), listing(4)
    more = Call(ours, {"path": listing(4 * images), "warm_up": warm_up}).measure()
    return Comparison(
        f"Segmentation, {images:,} PNG masks of {SIDE} by {SIDE}, {CLASSES} classes: from Python",
        Call(ours, {"path": path, "warm_up": warm_up}),
        [Peer("Pillow and NumPy loop", Call(loop, {"path": path}))],
        must=2,
        aim=3,
        notes=[
            f"Four times the masks peak at {more.peak_bytes / 1e6:,.0f} MB. The loop gives estimates only."
        ],
    )
