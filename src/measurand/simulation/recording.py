"""What a row records of the truth and the fit, so that the performance measures need no metric."""

from functools import lru_cache
from typing import Any

from measurand.errors import InputError
from measurand.simulation.contract import DataBundle, FitResult
from measurand.simulation.metrics import equal_tails

Row = dict[str, Any]


@lru_cache(maxsize=1024)
def _critical(nominal: float, df: float | None) -> float:
    from scipy.special import ndtri, stdtrit

    if df is not None and df <= 0:
        raise InputError(f"The fit's df is {df}. Give a number above 0.")
    return float(ndtri((1 + nominal) / 2) if df is None else stdtrit(df, (1 + nominal) / 2))


def _numbers(what: str, values: Any) -> dict[str, float]:
    try:
        return {str(name): float(value) for name, value in values.items() if value is not None}
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{what} must map each parameter's name to one number.") from None


def truth_columns(data: DataBundle) -> Row:
    if data.true_params is None:
        return {}
    truths = _numbers("true_params", data.truths if hasattr(data.true_params, "items") else None)
    return {f"truth__{name}": value for name, value in truths.items()}


def fit_columns(fit: FitResult, data: DataBundle, nominal: float) -> Row:
    def by_parameter(field: str, only: list[str]) -> dict[str, float]:
        given = getattr(fit, field)
        if given is None:
            return {}
        is_bare = not hasattr(given, "items") and len(only) == 1
        return _numbers(f"The fit's {field}", {only[0]: given} if is_bare else given)

    estimates = by_parameter("estimates", list(data.truths) or ["value"])
    ses, lowers, uppers = (by_parameter(field, list(estimates)) for field in ("se", "lower", "upper"))
    is_one_df = not hasattr(fit.df, "items")
    dfs = _numbers("The fit's df", dict.fromkeys(estimates, fit.df) if is_one_df else fit.df)
    if stray := [
        name
        for name in (*ses, *lowers, *uppers)
        if name not in estimates and name not in _keys(fit.estimates)
    ]:
        raise InputError(f"The fit has an SE or a limit for {stray[0]!r}, but no estimate of that name.")
    for name, draws in fit.draws_of(data).items():
        estimates.setdefault(name, float(draws.mean()))
        if name not in ses and name not in lowers:
            ses[name] = float(draws.std(ddof=1))
            lowers[name], uppers[name] = equal_tails(draws, nominal)
    row: Row = {}
    for name in filter(data.is_of_interest, estimates):
        estimate, se, lower, upper = estimates[name], ses.get(name), lowers.get(name), uppers.get(name)
        if se is not None and lower is None and upper is None:
            reach = _critical(nominal, dfs.get(name)) * se
            lower, upper = estimate - reach, estimate + reach
        if (se is not None and se < 0) or (lower is not None and upper is not None and lower > upper):
            raise InputError(f"The fit gives {name!r} a negative SE, or a lower limit above the upper one.")
        for role, value in (("estimate", estimate), ("se", se), ("lower", lower), ("upper", upper)):
            if value is not None:
                row[f"{role}__{name}"] = value
    for name, value in fit.diagnostics.items():
        # Vectors and objects are for the metrics to read.
        if isinstance(value, str):
            row[f"diagnostic__{name}"] = value
        elif isinstance(value, int | float) or getattr(value, "ndim", None) == 0:
            row[f"diagnostic__{name}"] = float(value)
    return row


def _keys(values: Any) -> list[str]:
    return list(map(str, values.keys())) if hasattr(values, "keys") else []
