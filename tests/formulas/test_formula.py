import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from whichmodel.core.errors import InputError
from whichmodel.core.facets import Needs
from whichmodel.formulas.formula import parse

TABLE = pd.DataFrame(
    {"y": [1.0, 2, 4, 3], "x": [1.0, -2, 3, 5], "Dose": [1, 2, 2, 1], "site": list("abab")},
    pd.Index([2, 3, 5, 6], name="line"),
)


def test_needs_gives_the_tables_own_names():
    formula = parse("log(Y) ~ C(dose) + site:X + offset(x)")
    assert formula.needs(TABLE) == Needs(("y", "Dose", "site", "x"), frozenset({"Dose"}))
    assert formula.predictors(TABLE) == ["Dose", "site", "x"]


@pytest.mark.parametrize(
    "name", ["yield", "class", "lambda", "Sepal.Length", "µg", "größe", "आयु", "log", "pi"]
)
def test_ordinary_names_need_no_backticks(name):
    table = pd.DataFrame({"y": [0, 1], name: [1, np.e]})
    assert parse(f"y ~ log({name})").design(table).matrix.tolist() == [[0], [1]]


@pytest.mark.parametrize("name", ["body mass (g)", "1", "a:b", "it's", "x^2", "a|b", ".", "~", "True"])
def test_any_name_works_in_backticks(name):
    table = pd.DataFrame({"y": [0, 1], name: [2, 3]})
    made = parse(f'y ~ `{name}` + I(Q("{name}")**2)').design(table)
    assert made.matrix.tolist() == [[2, 4], [3, 9]]
    assert made.names[0] == parse("y ~ .").design(table).names[0] == f"`{name}`"


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("log(y) ~ .", ["x", "Dose", "site"]),
        ("y ~ . - dose", ["x", "site"]),
        ("cbind(y, dose) ~ .^2", ["x", "site", "x:site"]),
        ("y ~ (. - site) * site - x:site", ["x", "Dose", "site", "Dose:site"]),
        ("y ~ x + DOSE - dose", ["x"]),
    ],
)
def test_dots_and_removals_work_on_the_table_cut_down_to_its_needs(text, terms):
    formula = parse(text)
    assert list(formula.design(TABLE[list(formula.needs(TABLE).columns)]).terms) == terms


def test_a_removed_column_is_not_needed_nor_confused_with_its_twin():
    assert parse("y ~ . - site").needs(TABLE).columns == ("y", "x", "Dose")
    formula, table = parse("y ~ . - X"), TABLE[["y", "x"]].assign(X=range(4))
    assert formula.design(table[list(formula.needs(table).columns)]).names == ["x"]


@pytest.mark.parametrize("text", ["I(y - x) ~ x", "log(y / dose) ~ dose", "cbind(dose, y - dose) ~ y"])
def test_part_of_a_compound_response_may_predict_it(text):
    assert len(parse(text).predictors(TABLE)) == 1


REFUSED_AT_ONCE = {
    "y ~ x^2": "poly(x, 2) for a polynomial, or I(x**2)",
    "y ~ z + log(x)**3": "I(log(x)**3)",
    "y ~ (x)**0.5": "I(x**0.5)",
    "y ~ x * x": "poly(x, 2)",
    "y ~ (a + b)^0.5": "whole number",
    "y ~ x / 100": "I(x / 100)",
    "y ~ x > 0": "I(x > 0)",
    "y ~ x + 2020": "`2020`",
    "y ~ 'body mass'": "`body mass`",
    "body mass ~ x": "backticks",
    "y ~ x + 1|g": "goes in brackets",
    "y ~ x * (1|g)": "can only be added",
    "y ~ (1|g|h)": "not a group term",
    "y ~ (0|g)": "nothing varies",
    "y ~ (1|log(g))": "must be columns",
    "y ~ (1|2)": "must be columns",
    "y ~ (s(x)|g)": "(ns(x, df=3)|g)",
    "y ~ s(x):g": "s(x, by=g)",
    "y ~ s(x, z)": "only one column",
    "y ~ s(x, by='g')": "no quotes",
    "y ~ s(x, k=2)": "from 3",
    "y ~ I(x * __import__('math').pi)": "'__import__'",
    "y ~ np.load('f')": "'np.load'",
    "y ~ I(x.mean())": "'x.mean'",
    "y ~ I((x).__class__)": "'.__class__'",
    "y ~ x[0]": "'['",
    "y ~ I(lambda: 1)": "colon",
    "y ~ lgo(x)": "Did you mean 'log'",
    "y ~ te(x)": "s(x)",
    "y ~ C(g, Treatment('b'))": "ref=",
    "y ~ I(0 < x < 1)": "&",
    "y ~ max(x, 0)": "pmax",
    "y ~ log(poly(x, 2))": "poly(x, 2) must stand on its own",
    "y ~ poly(x, 2.5)": "whole number",
    "y ~ poly(x, 1:3)": "1..5",
    "y ~ poly(x, 2, degree=3)": "wrong arguments",
    "y ~ bs(x, df=2)": "from 3",
    "y ~ bs(x, df=5, knots=[1])": "either df",
    "y ~ ns(x)": "df or knots",
    "y ~ x:offset(z)": "only be added",
    "y ~ x - offset(z)": "only be added",
    "y ~ I(2)": "uses no column",
    "y + z ~ x": "one response",
    "cbind(y) ~ x": "two counts",
    "y ~ x ~ z": "follows a semicolon",
    "y ~ log(x": "missing )",
    "y ~ `x": "never closed",
    "y ~ x +": "ends too soon",
    **dict.fromkeys(["", "x", "~ x", "y ~", "y = x"], "as in y ~ x"),
}


@pytest.mark.parametrize("text", REFUSED_AT_ONCE)
def test_mistakes_are_named_before_any_table_is_read(text):
    with pytest.raises(InputError, match=re.escape(REFUSED_AT_ONCE[text])):
        parse(text)


REFUSED_ON_THE_TABLE = {
    "y ~ dsoe": "Did you mean 'Dose'",
    "y ~ . - sight": "no column 'sight'",
    "y ~ x.real": "'x.real'",
    "y ~ np": "no column 'np'",
    "y ~ x - dose": "I(a - b)",
    "log(y) ~ x + I(Y > 2)": "its own predictors",
    "y ~ offset(y)": "its own predictors",
    "cbind(y, dose) ~ dose": "its own predictors",
    "y ~ np.log( x )": "np.log( x ) is not a finite number in line 3. In line 3, x is -2.",
    "y ~ center(log(x))": "log(x) is not a finite number in line 3.",
    "y ~ I(log(x) > 0)": "line 3.",
    "y ~ poly(sqrt(x), 2)": "poly(sqrt(x), 2) is not a finite number in line 3.",
    "y ~ exp(100 * x):exp(300 * dose)": "exp(100 * x):exp(300 * dose) is not a finite number",
    "y ~ I(x * 9**9**9)": "not a finite number",
    "y ~ log(site)": "site holds text",
    "y ~ I(site == 'A')": "site is never 'A'. Did you mean 'a'?",
    "y ~ C(site, ref='c')": "site is never 'c'",
    "y ~ I(site > 'a')": "== or !=",
    "y ~ ns(x, knots=9)": "from -2 to 5",
}


@pytest.mark.parametrize("text", REFUSED_ON_THE_TABLE)
@pytest.mark.filterwarnings("error")
def test_mistakes_that_depend_on_the_table(text):
    formula = parse(text)
    with pytest.raises(InputError, match=re.escape(REFUSED_ON_THE_TABLE[text])):
        formula.needs(TABLE)
        formula.design(TABLE)


def test_a_formula_survives_pickling():
    assert pickle.loads(pickle.dumps(parse("y ~ x * site"))).design(TABLE).names == [
        "x",
        "site[b]",
        "x:site[b]",
    ]


def test_a_polynomial_loads_no_heavy_library():
    code = (
        "import sys, pandas; from whichmodel.formulas.formula import parse;"
        "parse('y ~ poly(x, 2)').design(pandas.DataFrame({'y': 0, 'x': [1, 2, 3]}));"
        "print({'formulaic', 'scipy.stats', 'scipy.interpolate'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
