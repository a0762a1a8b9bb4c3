"""Loading a saved result and predicting 100,000 rows, beside statsmodels' pickle and its intervals."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit

import whichmodel as wm
from benchmarks.harness import Row, best_of, duration, faster, python, whole_process

FITTED, NEW = 2000, 100_000
RIGHT = "a + b + c + d + site"
# What is compared, and statsmodels' family where it has the same model.
CASES = {
    "One normal model": (f"y ~ {RIGHT}", None, sm.families.Gaussian()),
    "An average of five": (
        [f"y ~ {RIGHT}{more}" for more in ("", " + e", " + a:b", " + c:d", " + I(a^2)")],
        None,
        None,
    ),
    "Logistic": (f"won ~ {RIGHT}", None, sm.families.Binomial()),
    "Negative binomial": (f"count ~ {RIGHT}", "negbinomial", None),
    "Ordinal, four classes": (f"grade ~ {RIGHT}", None, None),
    "Weibull, with survival at the usual times": (f"Surv(time, seen) ~ {RIGHT}", None, None),
    "A smooth, and slopes for 200 groups": ("y ~ s(a) + b + site + (b|unit)", None, None),
}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x, site, unit = rng.uniform(-2, 2, (5, rows)), rng.integers(4, size=rows), rng.integers(200, size=rows)
    eta = [0.5, 0.3, -0.2, 0.1, 0] @ x + 0.2 * site + 0.3 * np.sin(unit)
    responses = {
        "y": rng.normal(eta),
        "won": 1 * (rng.random(rows) < expit(eta)),
        "count": rng.negative_binomial(3, 3 / (3 + np.exp(1 + eta))),
        "grade": pd.cut(rng.logistic(eta), [-np.inf, -1, 0, 1, np.inf], labels=list("DCBA")),
        "time": np.exp(eta) * rng.weibull(1.5, rows),
        "seen": rng.random(rows) < 0.7,
    }
    labels = {"site": np.array(list("NESW"))[site], "unit": [f"u{each}" for each in unit]}
    return pd.DataFrame(dict(zip("abcde", x, strict=True)) | labels | responses)


def loaded_and_predicted(path, new, weights="regularised"):
    return best_of(lambda: wm.load(path).predict(new, weights), 3)


def beside_statsmodels(work, ours, found, formula, family, old, new, folder):
    smf.glm(formula, old, family=family).fit().save(path := str(folder / "peer.pickle"))
    theirs, right = best_of(lambda: sm.load(path).get_prediction(new).summary_frame(), 3)
    assert (np.abs(found["mean"] - right["mean"]) < 0.2 * right["mean_se"]).all()
    return faster(work, ours, "statsmodels, for the mean alone", theirs)


def run():
    old, new = table(FITTED, 0), table(NEW, 1)[[*"abcde", "site", "unit"]]
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        path = (folder := Path(name)) / "result.wm"
        for work, (formulas, family, peer) in CASES.items():
            result = wm.compare(formulas, old, family=family)
            result.save(path)
            ours, found = loaded_and_predicted(path, new, dict.fromkeys(result.fits, 1))
            assert found.notna().all(axis=None)
            if peer:
                yield beside_statsmodels(work, ours, found, formulas, peer, old, new, folder)
            else:
                yield Row(work, duration(ours))
        searched = wm.search("y", old[["y", *new]])
        searched.save(path)
        work = f"A search's average of {len(searched.average)} shrunk models"
        yield Row(work, duration(loaded_and_predicted(path, new)[0]))

        result = wm.compare(f"y ~ {RIGHT}", old)
        seconds, _ = best_of(lambda: result.save(path), 1)
        yield Row(
            "Saving one normal model, with its figures",
            duration(seconds),
            result=f"{path.stat().st_size / 1e6:.1f} MB",
        )
        new.to_csv(folder / "new.csv", index=False)
        command = ["predict", str(path), str(folder / "new.csv"), "--format", "csv"]
        seconds, printed = whole_process(python(f"from whichmodel.cli import main; main({command})"))
        assert printed.count("\n") == NEW + 1
        yield Row("The same model by `whichmodel predict`, from CSV to CSV, whole process", duration(seconds))
