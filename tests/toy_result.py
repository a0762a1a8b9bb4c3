"""The smallest real result, for tests of what all results share."""

import numpy as np
import pandas as pd

from whichmodel.api.result import Result
from whichmodel.core.findings import Finding
from whichmodel.present.report import Panel
from whichmodel.present.summary import Summary, Table

AWKWARD = [
    "<b>line</b> $x_$",
    "_hidden [red]x[/red]",
    "=1+1",
    "a|b \x1b[31m",
    "größe 模型",
    "y ~ " + "long + " * 20 + "z",
]


class Toy(Result):
    def __init__(self, names=AWKWARD, points=20):
        self.points = points
        values = {"elpd": -100 - np.arange(len(names)) / 3, "k": np.arange(len(names))}
        self.table = pd.DataFrame(values, index=pd.Index(names, name="name"))
        self.findings = [
            Finding("shown_last", "A note.", rows=(np.int64(3), pd.Timestamp("2020-01-02"), ("a", 1))),
            *(
                Finding("k", "High k.", "warning", name, numbers={"k": np.inf}, remedy="Refit.")
                for name in names[:2]
            ),
        ]

    def summary(self):
        table = Table(self.table, {"elpd": 1}, {self.table.index[0]: "*"}, "* recommended")
        return Summary("Six models", [table], f"Use {self.table.index[0]}.", self.findings)

    def to_dict(self):
        return {
            "n": np.int64(5),
            "gap": np.float32("nan"),
            "flags": np.array([True]),
            "findings": self.findings,
        }

    def panels(self):
        return [Panel("Lines", "Higher is better.", self._lines)]

    def _lines(self):
        from whichmodel.present.figures import style

        figure, ax = style.one_panel()
        for name in style.labels(self.table.index[:6]):
            ax.plot(*np.random.default_rng(0).normal(size=(2, self.points)), ".", label=name)
        style.legend(ax)
        return figure

    def provenance(self):
        return {"Candidates": "\n".join(self.table.index)}
