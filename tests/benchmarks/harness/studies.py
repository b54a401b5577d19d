"""A study whose generator and fitter do next to nothing, or spin for a set time."""

import time


def run_study(stopwatch, tasks, fit_seconds=0, workers=None):
    import tempfile

    import measurand as ms

    def generate(condition, rng):
        return ms.DataBundle(rng.random(), true_params={"mu": 0.5})

    def fit(data_bundle, rng):
        end = time.thread_time() + fit_seconds
        while time.thread_time() < end:
            pass
        return ms.FitResult(estimates={"mu": data_bundle.train}, se={"mu": 0.3})

    with tempfile.TemporaryDirectory() as folder:
        ms.run_simulation(generate, {"fit": fit}, replicates=2)
        with stopwatch:
            run = ms.run_simulation(
                generate, {"fit": fit}, replicates=tasks, db=f"{folder}/study.duckdb", workers=workers
            )
        first = "SELECT avg(estimate__mu) FROM study_rows WHERE replicate <= 10"
        return {"mean of the first estimates": run.query(first).item()}
