"""One table with a response of each kind, for the tests of estimates and of nested models."""

import numpy as np
import pandas as pd
from scipy.special import expit


def responses(groups=8, size=15):
    """Only `grouped` depends on the group g. w is the same throughout a group, and so is the pattern of v."""
    rng, rows = np.random.default_rng(5), groups * size
    g = np.tile(np.arange(groups), size)
    x, z = rng.normal(size=(2, rows))
    eta = 0.4 + 0.6 * x
    columns = {"g": g, "x": x, "z": z, "w": rng.normal(size=groups)[g], "v": np.arange(rows) // groups}
    columns |= {
        "a": rng.choice(["p", "q", "r"], rows),
        "y": rng.normal(eta),
        "yes": rng.binomial(1, expit(eta)),
        "calls": rng.poisson(np.exp(eta)),
        "wide": rng.poisson(np.exp(1 + eta) * rng.gamma(2, 0.5, rows)),
        "size": np.exp(eta) * rng.gamma(4, 0.25, rows),
        "grade": np.digitize(rng.logistic(eta), [-0.7, 0.5, 1.5]),
        "grouped": rng.normal(eta + 1.5 * rng.normal(size=groups)[g]),
    }
    columns["zeros"] = rng.poisson(np.exp(1 + eta)) * (rng.random(rows) > expit(z - 0.7))
    return pd.DataFrame(columns)
