import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from whichmodel.core.errors import InputError
from whichmodel.formulas.formula import parse

Y = np.array([0.03, 0.2, 0.45, 0.6, 0.97])


def response(left, y=Y, **columns):
    return parse(f"{left} ~ 1").response(pd.DataFrame({"y": y, **columns}))


# Each transform, its value, its derivative, and whether y has a mean under normal and under t errors.
TRANSFORMS = {
    "log(y)": (np.log(Y), 1 / Y, True, False),
    "np.log10(Y + 1)": (np.log10(Y + 1), 1 / (Y + 1) / np.log(10), True, False),
    "log(y, 2)": (np.log2(Y), 1 / Y / np.log(2), True, False),
    "log1p(y)": (np.log1p(Y), 1 / (1 + Y), True, False),
    "log(2 - y)": (np.log(2 - Y), -1 / (2 - Y), True, False),
    "sqrt(y)": (Y**0.5, 0.5 / Y**0.5, True, False),
    "I(y / 1000)": (Y / 1000, 1e-3, True, True),
    "-y": (-Y, -1, True, True),
    "scale(y)": ((Y - Y.mean()) / Y.std(ddof=1), 1 / Y.std(ddof=1), True, True),
    "I(y - mean(y))": (Y - Y.mean(), 1, True, True),
    "I(1 / y)": (1 / Y, -1 / Y**2, False, False),
    "I(-1 / y)": (-1 / Y, 1 / Y**2, False, False),
    "I(1 / (y - 2))": (1 / (Y - 2), -1 / (Y - 2) ** 2, False, False),
    "I(y^-0.5)": (Y**-0.5, -0.5 * Y**-1.5, False, False),
    "I((y**0.3 - 1) / 0.3)": ((Y**0.3 - 1) / 0.3, Y**-0.7, True, False),
    "I(y**2)": (Y**2, 2 * Y, True, True),
    "I((y - 1)**2)": ((Y - 1) ** 2, 2 * (Y - 1), True, True),
    "I((y - 0.5)**3)": ((Y - 0.5) ** 3, 3 * (Y - 0.5) ** 2, True, True),
    "exp(y)": (np.exp(Y), np.exp(Y), False, False),
    "I(0.5**y)": (0.5**Y, np.log(0.5) * 0.5**Y, False, False),
    "log(log(y + 2))": (np.log(np.log(Y + 2)), 1 / (Y + 2) / np.log(Y + 2), False, False),
    "sqrt(log1p(y))": (np.log1p(Y) ** 0.5, 0.5 / (1 + Y) / np.log1p(Y) ** 0.5, False, False),
    "logit(y)": (special.logit(Y), 1 / Y / (1 - Y), True, True),
    "log(y / (1 - y))": (special.logit(Y), 1 / Y / (1 - Y), True, True),
    "log(y) - log(1 - y)": (special.logit(Y), 1 / Y / (1 - Y), True, True),
    "I(y / (1 + y))": (Y / (1 + Y), 1 / (1 + Y) ** 2, False, False),
    "I(y + log(y))": (Y + np.log(Y), 1 + 1 / Y, True, True),
    "asin(sqrt(y))": (np.arcsin(Y**0.5), 0.5 / (Y * (1 - Y)) ** 0.5, True, True),
    "asinh(y)": (np.arcsinh(Y), (1 + Y**2) ** -0.5, True, False),
    "atanh(y)": (np.arctanh(Y), 1 / (1 - Y**2), True, True),
    "cos(y)": (np.cos(Y), -np.sin(Y), True, True),
}


@pytest.mark.parametrize("left", TRANSFORMS)
@pytest.mark.filterwarnings("error")
def test_transforms_agree_with_their_closed_forms(left):
    z, derivative, normal_mean, heavy_mean = TRANSFORMS[left]
    made = pickle.loads(pickle.dumps(response(left)))
    transform = made.transform
    assert (made.name, made.values.tolist(), transform.text) == ("y", Y.tolist(), left)
    assert_allclose(transform.forward(Y), z, rtol=1e-13)
    assert_allclose(transform.inverse(np.tile(z, (2, 3, 1))), np.tile(Y, (2, 3, 1)), rtol=1e-12)
    assert_allclose(transform.log_slope(Y), np.log(np.abs(derivative)) + 0 * Y, atol=1e-13)
    assert transform.linear == np.isscalar(derivative)
    assert (transform.has_mean(False), transform.has_mean(True)) == (normal_mean, heavy_mean)


@pytest.mark.parametrize("left", TRANSFORMS)
@pytest.mark.filterwarnings("error")
def test_transforms_are_monotone_and_never_nan_on_the_whole_line(left):
    transform = response(left).transform
    line = np.array([-np.inf, -1e300, -50, -1, -0.0, 0, 1e-9, 0.5, 1, 2, 50, 1e300, np.inf])
    for values in (transform.forward(line), transform.inverse(line)):
        assert (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()


def test_outside_the_domain_a_transform_gives_its_limit():
    assert response("log(y)").transform.forward(-0.5) == -np.inf
    assert response("sqrt(y)").transform.forward(-0.5) == 0
    assert response("sqrt(y)").transform.inverse(-3) == 0
    assert response("I(-1 / y)").transform.inverse(3) == np.inf
    assert_array_equal(response("log(y / (1 - y))").transform.forward([-0.5, 1.5]), [-np.inf, np.inf])


@pytest.mark.parametrize(
    ("left", "y", "message"),
    [
        ("abs(y)", [-1, 2], "rise or fall"),
        ("I(y**2)", [-1, 2], "rise or fall"),
        ("I(1 / y)", [-1, 2], "rise or fall"),
        ("I(y / (1 - y))", [0.5, 2], "rise or fall"),
        ("sin(y)", [0.1, 6.5], "rise or fall"),
        ("round(y)", [1, 2], "rise or fall"),
        ("I(y * (y > 1))", [1, 2], "rise or fall"),
        ("mean(y)", [1, 2], "rise or fall"),
        ("I(y * 0)", [1, 2], "slope of zero"),
        ("sqrt(y)", [4, 0], "in row 1, where y is 0"),
        ("log(y)", [4, 0], r"log\(y\) is not a finite number in row 1"),
        ("scale(y)", [4, 4], "nothing to scale"),
        ("y", list("aa"), "'a' in every row"),
        ("y", [1, np.inf], "row 1"),
        ("y", pd.to_datetime(["2020", "2021"]), "dates"),
        ("cbind(y, 5 - y)", [1, 7], "5 - y is -2 in row 1"),
        ("cbind(y, 5 - y)", [1, 1.5], "y is 1.5 in row 1"),
    ],
)
def test_responses_that_cannot_be_scored_are_refused(left, y, message):
    with pytest.raises(InputError, match=message):
        response(left, y)


@pytest.mark.parametrize(
    ("y", "event", "numeric"),
    [
        ([True, False], "True", False),
        (["Yes", "no"], "Yes", False),
        (["b", "a"], "b", False),
        (pd.Categorical(["dead", "well"], ["well", "unused", "dead"]), "dead", False),
        (pd.Categorical(["yes", "no"], ["yes", "no"]), "yes", False),
        ([1, 0], "1", True),
        ([2.0, 1.0], "2", True),
    ],
)
def test_the_event_of_a_binary_response(y, event, numeric):
    made = response("y", y)
    assert (made.two_valued, made.numeric) == (True, numeric)
    assert (made.events()[0].tolist(), made.events()[1]) == ([1, 0], event)
    assert made.values.tolist() == (list(y) if numeric else [1, 0])


def test_a_third_value_is_seen_however_late():
    made = response("y", [0, 1] * 20 + [2])
    assert not made.two_valued
    with pytest.raises(InputError, match="2 in row 40"):
        made.events()


def test_a_test_is_a_new_binary_response():
    made = response("I(y>0.5)")
    assert (made.name, made.values.tolist(), made.transform) == ("I(y > 0.5)", [0, 0, 0, 1, 1], None)
    assert made.two_valued


def test_two_columns_make_a_new_response_with_one_name():
    made = [response(left, x=2.0) for left in ["log(y/x)", "I(np.log(`Y` / (x)))", "log(x / y)"]]
    assert made[0].name == made[1].name == "log(y / x)" != made[2].name
    assert made[0].transform is None
    assert_allclose(made[0].values, np.log(Y / 2))
    assert response("I(y - (x - 1))", x=2.0).name != response("I(y - x - 1)", x=2.0).name


@pytest.mark.parametrize("left", ["cbind(y, n - y)", "cbind(y, no)", "cbind(share * n, no)"])
def test_successes_and_trials(left):
    made = response(left, [7, 0], n=[100, 3], no=[93, 3], share=[0.07, 0])
    assert (made.values.tolist(), made.trials.tolist(), made.two_valued) == ([7, 0], [100, 3], False)
