"""Write results in the present format, with what they gave. Together they hold every kind that is stored."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import whichmodel as wm
from whichmodel.api import result as results
from whichmodel.storage.archive import FORMAT_VERSION


def table(rows=120):
    rng = np.random.default_rng(18)
    x, w, unit = rng.uniform(1, 5, rows), rng.lognormal(size=rows), np.arange(rows) % 12
    site = rng.choice(["north", "south", "west"], rows)
    eta = np.sin(1.5 * x) + 0.3 * x * (site == "south") + 0.3 * np.log(w) + 0.6 * rng.normal(size=12)[unit]
    y = np.exp(1 + 0.3 * rng.normal(eta, 0.4))
    columns = {
        "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=rows), "D")).astype(str),
        "grade": np.array(["low", "mid", "high"])[np.searchsorted([0, 1], rng.logistic(eta, 0.5))],
        "seen": rng.random(rows) < 0.8,
        "k": rng.binomial(9, y / y.max() / 1.5),
        "n": 9,
    }
    noise = {f"v{place}": rng.normal(size=rows) for place in range(70)}
    return pd.DataFrame(
        {"x": x, "w": w, "unit": [f"u{u}" for u in unit], "site": site, "y": y} | columns | noise
    ).round(4)


def compared(data, models, **options):
    return wm.compare([wm.Model(*each) for each in models], data, cv=2, **options)


def every_result(data):
    curves = [
        ("y ~ poly(x, 2) * C(site, ref='south') + scale(day) + I(w > median(w))", "gamma"),
        ("log(y + 1) ~ ns(x, df=3) + bs(w, df=4) + center(v1) + offset(0.1 * v2); sigma ~ site", "normal"),
        ("y + sqrt(y) ~ x + I(2 * x) + I(site %in% c('north', 'west'))", "student"),
    ]
    groups = [("y ~ s(x, by=site) + (1|unit/site)",), ("y ~ x + (x|unit) + (1|site); sigma ~ (1|unit)",)]
    classes = [
        ("ordered(grade, ['low', 'mid', 'high']) ~ x + (1|unit)", "ordinal(probit)"),
        ("grade ~ . - y - unit",),
    ]
    yield "comparison", compared(data, curves)
    yield "groups", compared(data, groups)
    yield "classes", compared(data[["grade", "x", "site", "y", "unit"]], classes)
    yield "survival", compared(data, [("Surv(y, seen) ~ x",), ("Surv(y, seen) ~ x + site",)], goal="identify")
    yield "censored", compared(data, [("censored(y, upper=4) ~ x",)], time="day")
    yield "trials", compared(data, [("cbind(k, n - k) ~ x", "betabinomial")], group="unit")
    yield "counts", compared(data, [("k ~ x; zi ~ w", "zi_poisson"), ("k ~ x", "normal")])
    yield "search", wm.search("y", data[["y", "x", "w", "site", "unit"]], cv=2, family="lognormal")
    yield (
        "wide search",
        wm.search("y", data[["y", *(f"v{place}" for place in range(70))]][:30], cv=2, family="normal"),
    )


def answers(result, new):
    """What a later release must give again."""
    able = [name for name, fit in result.fits.items() if fit.kind != "average"]
    tables = {
        "tests": result.tests(),
        "weights": result.weights().to_frame(),
        **{f"estimates of {name}": result.estimates(name) for name in able},
        **{f"predictions of {name}": result.predict(new, {name: 1}) for name in result.fits},
    }
    plain = {
        name: json.loads(each.to_json(orient="split", double_precision=15)) for name, each in tables.items()
    }
    return {"printed": json.loads(result.render("json")), "tables": plain}


def main():
    (folder := Path(__file__).parent / f"format-{FORMAT_VERSION}").mkdir()
    data, every_figure = table(), results.drawn
    # One figure and few draws keep the files small.
    results.drawn = lambda panels: every_figure(list(panels)[:1])
    wm.Model.__init__.__kwdefaults__["draws"] = 100
    data[:5].assign(unit=[*data["unit"][:4], "new"]).to_csv(folder / "new.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        for name, result in every_result(data):
            result.save(path := folder / f"{name.replace(' ', '-')}.wm")
            path.with_suffix(".json").write_text(json.dumps(answers(result, folder / "new.csv")) + "\n")


if __name__ == "__main__":
    main()
