"""A comparison's longer tables, which only the report has room for."""

from collections.abc import Iterator

import pandas as pd

from whichmodel.present.summary import Table

_MOST_PARAMETERS = 60
# Each fits the width of a printed page. The headings are the columns of `result.table`.
_GROUPS = {
    "Fit to the training rows": (
        ("n_params", "log_lik", "r2", "aic", "aicc", "bic", "jacobian"),
        "From maximum likelihood. Lower AIC and BIC are better.",
    ),
    "Held-out scores": (
        (
            "cv_mse",
            "elpd_cv",
            "elpd_loo",
            "elpd_waic",
            "se",
            "elpd_diff",
            "mse_diff",
            "dse",
            "p_worse",
            "weight",
        ),
        "Higher elpd is better. se is the model's own error, and dse that of its gap to the best.",
    ),
    "Evidence": (
        ("log_evidence", "log_evidence_se", "log_bayes_factor", "probability"),
        "log_evidence_se is Monte Carlo error, and 0 where the evidence is exact.",
    ),
    "Diagnostics": (
        ("p_loo", "p_waic", "max_k", "mcse_loo", "rhat", "ess_bulk", "ess_tail", "divergences"),
        "p_loo is the effective number of parameters, and max_k the largest Pareto k before any repair.",
    ),
}
_DECIMALS = {
    **dict.fromkeys(("n_params", "ess_bulk", "ess_tail", "divergences"), 0),
    **dict.fromkeys(("log_lik", "aic", "aicc", "bic", "jacobian", "p_loo", "p_waic"), 1),
    **dict.fromkeys(("elpd_cv", "elpd_loo", "elpd_waic", "elpd_diff"), 1),
    **dict.fromkeys(
        ("weight", "max_k", "mcse_loo", "log_evidence", "log_evidence_se", "log_bayes_factor"), 2
    ),
    **dict.fromkeys(("r2", "p_worse", "probability", "rhat"), 3),
}


def full_tables(table: pd.DataFrame, marks: dict[str, str]) -> Iterator[Table]:
    decimals = _DECIMALS | ({} if "mse_diff" in table else {"se": 1, "dse": 1})
    filled = table.dropna(axis=1, how="all").rename_axis("model")
    for title, (keys, caption) in _GROUPS.items():
        if shown := [key for key in keys if key in filled and (key != "jacobian" or filled[key].any())]:
            yield Table(filled[shown], decimals, marks, caption, title)


def parameter_table(summary: pd.DataFrame, model: str, sampler: str) -> Table:
    caption = f"The posterior, with 95% highest-density intervals. Sampler: {sampler}."
    if "rhat" in summary:
        caption += " rhat should be under 1.01, and each ess over 400."
    if len(summary) > _MOST_PARAMETERS:
        caption += f" These are {_MOST_PARAMETERS} of {len(summary):,} parameters."
        summary = pd.concat([summary.head(_MOST_PARAMETERS - 2), summary.tail(2)])
    return Table(summary, _DECIMALS, None, caption, f"Parameters of {model}")
