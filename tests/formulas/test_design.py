import itertools
import pickle
import tracemalloc

import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from whichmodel.core.errors import InputError
from whichmodel.core.folds import Split
from whichmodel.formulas.formula import parse

rank = np.linalg.matrix_rank


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame([*itertools.product("pqr", ["Bern", "Zürich"], "uvw")] * 8, columns=list("abg"))
    numbers = {name: rng.normal(size=len(cells)) for name in "yxz"}
    return cells.assign(**numbers, w=rng.lognormal(size=len(cells)), k=rng.integers(1, 5, len(cells)))


def design(right, table):
    return parse(f"y ~ {right}").design(table)


def assert_spans_what_formulaic_does(right, table):
    ours = design(right, table)
    matrix = np.column_stack([np.ones((len(table), int(ours.intercept))), ours.matrix])
    theirs = np.asarray(formulaic.model_matrix(right, table), float)
    assert matrix.shape == theirs.shape, right
    assert rank(matrix) == rank(theirs) == rank(np.hstack([matrix, theirs])) == matrix.shape[1], right


@pytest.mark.parametrize(
    "right",
    [
        *["1", "x + a", "a * b * g", "a:b", "a:b - 1", "0 + a + b", "a / b", "a / x", "x:a", "x * a - 1"],
        *["(a + b + x)**2", "(a + b + x + z)^3 - a:b:x", "(a + b):(x + z)", "a:b + a:g", "x:z + x:a"],
        *[
            "C(k) * x",
            "poly(x, 3) * a",
            "poly(x, 2):poly(z, 2)",
            "poly(x, 3, raw=True)",
            "np.log(w) + {x**2}",
        ],
        *["bs(x, df=6)", "bs(x, df=4, degree=1) - 1", "bs(x, knots=[-1, 0.5]):b", "center(x):scale(z) - 1"],
    ],
)
def test_column_space_agrees_with_formulaic(right, table):
    assert_spans_what_formulaic_does(right, table)


def test_any_set_of_terms_has_full_rank_and_the_right_span(table):
    rng = np.random.default_rng(1)
    terms = [":".join(c) for size in (1, 2, 3) for c in itertools.combinations("abgxz", size)]
    for _ in range(40):
        chosen = rng.choice(terms, rng.integers(1, 6), replace=False)
        assert_spans_what_formulaic_does(" + ".join(chosen) + rng.choice(["", " - 1"]), table)


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("x:b + b + x", ["b[Zürich]", "x", "x:b[Zürich]"]),
        ("b + a - 1", ["b[Bern]", "b[Zürich]", "a[q]", "a[r]"]),
        ("b / x", ["b[Zürich]", "b[Bern]:x", "b[Zürich]:x"]),
        ("b + x %in% b", ["b[Zürich]", "b[Bern]:x", "b[Zürich]:x"]),
        (
            "poly(x, 2) + C(k, ref=3)",
            ["poly(x, 2)[1]", "poly(x, 2)[2]", *(f"C(k, ref=3)[{k}]" for k in "124")],
        ),
        ("I(x^2) + I(x ** 2) + X + `x`", ["I(x^2)", "x"]),
        ("x * z - Z:X", ["x", "z"]),
    ],
)
def test_names_and_their_order(right, names, table):
    assert design(right, table).names == names


def test_each_name_describes_its_column(table):
    made = design("a * poly(x, 2, raw=True) * b * z", table)
    parts = {f"{c}[{level}]": table[c] == level for c in "ab" for level in table[c]}
    parts |= {"z": table.z, "poly(x, 2, raw=True)[1]": table.x, "poly(x, 2, raw=True)[2]": table.x**2}
    for name, column in zip(made.names, made.matrix.T, strict=True):
        assert_allclose(column, np.prod([parts[part] for part in name.split(":")], axis=0))


@pytest.mark.parametrize(
    ("right", "intercept"),
    [("x", True), ("-1 + x", False), ("x + 0", False), ("0 + x + 1", True), ("x - 0", True), ("0", False)],
)
def test_intercept(right, intercept, table):
    assert design(right, table).intercept is intercept


@pytest.mark.parametrize(
    ("term", "truth"),
    [
        ("I(x^2 + 1)", lambda t: t.x**2 + 1),
        ("I(-x^2 * 2^-k)", lambda t: -(t.x**2) / 2**t.k),
        ("I(w^2^0.5 - x - z / w / 2)", lambda t: t.w ** (2**0.5) - t.x - t.z / t.w / 2),
        ("I(k %% 2 + k // 2)", lambda t: t.k % 2 + t.k // 2),
        ("I(x > 0 & z < 0 | !k != 1)", lambda t: ((t.x > 0) & (t.z < 0)) | (t.k == 1)),
        ("I((x > 0) + (z > 0))", lambda t: (t.x > 0) * 1 + (t.z > 0)),
        ("I(a != 'q')", lambda t: t.a != "q"),
        ("I(a %in% c('p', 'r'))", lambda t: t.a != "q"),
        ("I(k %in% [1, 4])", lambda t: t.k.isin([1, 4])),
        ("ifelse(x > 0, sqrt(x), 0)", lambda t: t.x.clip(0) ** 0.5),
        ("pmax(x - 0.5, 0)", lambda t: (t.x - 0.5).clip(0)),
        ("log(w, base=2)", lambda t: np.log2(t.w)),
        ("sin(2 * pi * x)", lambda t: np.sin(2 * np.pi * t.x)),
        ("scale(log(w))", lambda t: (np.log(t.w) - np.log(t.w).mean()) / np.log(t.w).std()),
        ("I(x - median(x))", lambda t: t.x - t.x.median()),
        ("round(x, 1)", lambda t: t.x.round(1)),
    ],
)
def test_values_of_expressions(term, truth, table):
    assert_allclose(design(term, table).matrix[:, 0], truth(table).astype(float), atol=1e-14)


@pytest.mark.parametrize(
    "dtype", ["int16", "uint16", "int64", "Int32", "float32", "Float64", "int16[pyarrow]", "double[pyarrow]"]
)
def test_powers_of_years_are_float64_whatever_the_storage(dtype):
    table = pd.DataFrame({"y": 0.0, "year": pd.array([1999, 2024], dtype=dtype)})
    assert_allclose(design("I(year**7)", table).matrix[:, 0], [1999.0**7, 2024.0**7], rtol=1e-15)


@pytest.mark.parametrize("dtype", ["bool", "boolean", "bool[pyarrow]"])
def test_true_is_one(dtype):
    made = design("flag", pd.DataFrame({"y": 0.0, "flag": pd.array([True, False], dtype=dtype)}))
    assert (made.names, made.matrix.tolist()) == (["flag"], [[1], [0]])


@pytest.mark.parametrize("dtype", ["datetime64[s]", "datetime64[ns, UTC]", "timestamp[us][pyarrow]"])
def test_dates_are_days(dtype):
    dates = pd.Series(["1970-01-02 00:00:00", "1970-01-11 12:00:00"]).astype(dtype)
    made = design("day + I(day >= '1970-01-11')", pd.DataFrame({"y": 0.0, "day": dates}))
    assert made.matrix.tolist() == [[1, 0], [10.5, 1]]
    assert [finding.code for finding in made.findings] == ["time_in_days"]


def test_a_categorical_keeps_its_order_and_drops_unused_levels():
    size = pd.Categorical(["big", "small", "mid", "small"], ["tiny", "small", "mid", "big"], ordered=True)
    assert design("size", pd.DataFrame({"y": 0.0, "size": size})).names == ["size[mid]", "size[big]"]


def test_numbers_as_levels_sort_as_numbers():
    assert design("C(k)", pd.DataFrame({"y": 0.0, "k": [10.0, 2, 1.5]})).names == ["C(k)[2]", "C(k)[10]"]


def test_offsets_are_summed_and_are_no_columns(table):
    made = design("x + offset(log(w)) + offset(z)", table)
    assert made.names == ["x"]
    assert_allclose(made.offset, np.log(table.w) + table.z)
    assert design("x", table).offset is None


def test_columns_are_found_by_term_or_by_name(table):
    made = design("`x` * b + I(z**2) + poly(w, 2)", table)
    assert made.terms["poly(w, 2)"] == slice(3, 5)
    found = [
        made.columns_of(n) for n in ["`X`", "B : x", "b[zürich]", "I(z^2)", "poly(w,2)", "poly(w,2)[2]", "z"]
    ]
    assert found == [[0], [5], [1], [2], [3, 4], [4], []]


def test_names_that_differ_by_case_are_not_confused():
    made = design("ab + AB", pd.DataFrame({"y": [0, 1], "ab": [1, 2], "AB": [3, 5]}))
    assert (made.columns_of("ab"), made.columns_of("`AB`")) == ([0], [1])
    with pytest.raises(InputError, match="ab or AB"):
        made.columns_of("Ab")


def test_new_rows_are_treated_as_the_fitted_rows_were(table):
    right = "poly(x, 3) * a + ns(z, 3) + bs(w, 4) + I(center(z)**2):C(k, ref=2)"
    right += " + I(b == 'Bern') + offset(scale(w))"
    made = pickle.loads(pickle.dumps(design(right, table)))
    rows = table.iloc[[50, 3]].drop(columns="y").astype({"k": float, "a": "category"})
    matrix, offset = made.apply(rows.rename(columns=str.upper))
    assert_allclose(matrix, made.matrix[[50, 3]], atol=1e-12)
    assert_allclose(offset, made.offset[[50, 3]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": "pp"}, "a is 'pp' in row 7, a level that the model was not fitted on"),
        ({"a": None}, "a has no value in row 7"),
        ({"w": np.nan}, "w has no value in row 7"),
        ({"w": -1.0}, r"log\(w\) is not a finite number in row 7"),
        ({"w": "heavy"}, "w holds text"),
        ({"w": pd.Timestamp("2020-01-01")}, "dates"),
    ],
)
def test_bad_new_rows_are_named(change, message, table):
    with pytest.raises(InputError, match=message):
        design("a + log(w)", table).apply(table.loc[[7]].assign(**change))


@pytest.mark.parametrize("right", ["a * x", "a - 1", "b * a + poly(x, 2):a + z"])
@pytest.mark.parametrize("level", ["aardvark", "solo"])
def test_a_level_unseen_in_training_is_the_average_level(right, level, table):
    table = table.assign(a=table.a.where(~table.index.isin([5, 60]), level))
    made, split = design(right, table), Split(np.array([9, 5, 20]), len(table), unused=np.arange(55, 100))
    expected = made.matrix[split.test]
    shares = table.a.iloc[split.train].value_counts(normalize=True)
    expected[1] = sum(share * made.apply(table.iloc[[5]].assign(a=a))[0][0] for a, share in shares.items())
    assert_allclose(made.held_out(split), expected, atol=1e-12)
    assert made.unseen(split) == [f"a = {level}"]


def test_held_out_rows_are_plain_rows_when_every_level_is_seen(table):
    made, split = design("a * x", table), Split(np.array([4, 1]), len(table))
    assert_array_equal(made.held_out(split), made.matrix[[4, 1]])
    assert made.unseen(split) == []


def test_findings_name_lone_levels_and_constant_categories():
    lines = pd.Index([2, 3, 9], name="line")
    table = pd.DataFrame({"y": 0.0, "x": [1, 2, 4], "rare": ["a", "a", "solo"], "same": "s"}, lines)
    made = design("rare + same * x", table)
    lone, constant = made.findings
    assert "'solo'" in lone.message and "line 9" in lone.message and lone.rows == (9,)
    assert constant.code == "one_level"
    assert made.names == ["rare[solo]", "x"]


def test_a_slash_between_numbers_is_flagged(table):
    assert [finding.remedy for finding in design("x / w", table).findings] == ["To divide, write I(x / w)."]
    assert not design("a / w", table).findings


def test_a_long_table_is_not_copied():
    table = pd.DataFrame(np.ones((100_000, 11), np.int64), columns=["y", *"abcdefghij"])
    formula = parse("y ~ . - j + log(j)")
    tracemalloc.start()
    size = formula.design(table).with_ones.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * size
