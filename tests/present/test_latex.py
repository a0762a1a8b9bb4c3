import re

import numpy as np
import pandas as pd
import pytest

from whichmodel.core.findings import Finding
from whichmodel.present.latex import as_latex
from whichmodel.present.latex_text import escaped
from whichmodel.present.summary import Summary, Table


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b & 5% #1 {$}", r"a\_b \& 5\% \#1 \{\$\}"),
        ("y ~ x^2", r"y $\sim$ x\textasciicircum{}2"),
        (r"\bf <|>", r"$\backslash$bf $<$$|$$>$"),
        ("[1]*", "{[}1{]}{*}"),
        ("--group a-1", "-{}-group a-1"),
        ("-1,234.5 (-2)", "$-$1,234.5 ($-$2)"),
        ("2.50e+09", r"2.50${}\times10^{9}$"),
        ("run2.5e3", "run2.5e3"),
    ],
)
def test_text_stays_text(text, expected):
    assert escaped(text) == expected


def test_our_own_signs_need_no_package():
    assert escaped("Δ ± ² × ½ − … χ ≤ “ ” ↑").isascii()


def test_a_fragment_keeps_the_tables_the_verdict_and_the_findings_in_order():
    table = Table(pd.DataFrame({"gap": [0.0, -3.25]}, ["[a]", "*b"]), {"gap": 2}, caption="A note.")
    own = Table(pd.DataFrame({"estimate": [1.5]}, ["x"]), title="Estimates")
    text = as_latex(Summary("Heading", [table], "Use a.", [Finding("k", "High k.")], estimates=[own]))
    parts = [
        r"\caption{Heading}",
        "{@{}lr@{}}",
        r"{*}b & $-$3.25 \\",
        "A note.",
        "Use a.",
        "Estimates",
        "High k.",
    ]
    assert sorted(parts, key=text.index) == parts
    assert sorted(re.findall(r"\\begin(\{\w+\})", text)) == sorted(re.findall(r"\\end(\{\w+\})", text))


def test_a_table_too_large_for_the_page_is_split_and_loses_no_number():
    values = pd.DataFrame(np.arange(1000, 1700).reshape(50, 14), [f"{'long ' * 12}{i}" for i in range(50)])
    text = as_latex(Summary("Heading", [Table(values.add_prefix("c"))], "", []))
    assert sorted(re.findall(r"1,\d{3}", text)) == [f"{value:,}" for value in range(1000, 1700)]
    assert "(continued)" in text and r"p{\dimexpr\linewidth" in text
    assert max(line.count("&") for line in text.splitlines()) < 14
