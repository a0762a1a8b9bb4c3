"""A failed check in plain words: the shape of the misfit, the evidence for it, and what to try."""

from dataclasses import dataclass, replace

import numpy as np

from whichmodel.checks import classes, group_means, survival
from whichmodel.checks.pit import LEVELS, Pit
from whichmodel.checks.predictive import AT_BOUND, Check
from whichmodel.checks.statistics import Statistic
from whichmodel.checks.suggestions import SKEWED, WIDER, has_unmodelled_spike, suggested
from whichmodel.core.arrays import Bools
from whichmodel.core.findings import Finding
from whichmodel.core.target import LEFT, RIGHT
from whichmodel.core.wording import listed

_CLEAR = 2.5  # Standard errors. This only chooses the words, once a check has failed.
_CEILING = 10  # So many rows at the largest value may have been cut off there.
_NOUNS = {
    "mean": "mean",
    "sd": "sd",
    "iqr": "interquartile range",
    "min": "smallest value",
    "max": "largest value",
    "zeros": "share of zeros",
}
# By statistic, the shape when the data's value is below and when it is above all the simulated ones.
_SHAPES = {
    "zeros": ("it predicts too many zeros", "it predicts too few zeros"),
    AT_BOUND[LEFT]: ("it puts too many rows at the lower bound", "it puts too few rows at the lower bound"),
    AT_BOUND[RIGHT]: ("it puts too many rows at the upper bound", "it puts too few rows at the upper bound"),
    survival.FIRST_EVENT: ("its first events come too late", "its first events come too early"),
    survival.CENSORED: ("it predicts too few events", "it predicts too many events"),
    "mean": ("its predictions run too high", "its predictions run too low"),
    "sd": ("its predictions vary more than the data", "its predictions vary less than the data"),
    "max": ("its upper tail reaches too far", "its upper tail is too thin"),
    "min": ("its lower tail is too thin", "its lower tail reaches too far"),
    "iqr": ("its predictions are too wide in the middle", "its predictions are too narrow in the middle"),
}
_IN_WORDS = {
    "negbinomial": "negative binomial",
    "student": "Student-t",
    "betabinomial": "beta-binomial",
    "poisson": "Poisson",
    "zi": "zero-inflated",
}
_GENERAL_REMEDY = "Try another family, or look for a missing predictor."


@dataclass(frozen=True)
class Misfit:
    """`shape` is a clause. `families` might mend it, unless it is `of_groups`."""

    shape: str
    evidence: str = ""
    families: tuple[str, ...] = ()
    of_groups: bool = False


def misfit(check: Check, family: str = "") -> Misfit:
    """The main thing that is wrong in a check that a model of this `family` failed."""
    found = _described(check, family)
    return found if found.of_groups else replace(found, families=suggested(check, found.families, family))


def _described(check: Check, family: str) -> Misfit:
    """With the families that would mend it, were the response an amount."""
    failed = {name: each.p_value == 0 for name, each in check.statistics.items() if each.failed}
    outliers = failed.get("max") is True or failed.get("min") is False
    if not (failed or check.pit.failed):
        (name, factor), found_in = next(item for item in check.of_groups.items() if item[1].failed)
        shape = group_means.SHAPES[name][found_in.p_value == 0]
        return Misfit(f"the means of the groups of {factor} {shape} it predicts", of_groups=True)
    if check.classes and classes.BY_PREDICTION in failed:
        cause = ", as when the odds are not proportional" * (family == "ordinal")
        return Misfit(f"the shares of the classes do not follow its predictions{cause}")
    if check.classes:
        return Misfit("its probabilities do not match how often each class occurs")
    if has_unmodelled_spike(check):
        return Misfit(
            f"{(check.observed == 0).mean():.0%} of the rows are exactly 0, which it never predicts"
        )
    if any(name.startswith(survival.SURVIVAL) for name in failed):
        return Misfit("its survival curve strays from the Kaplan–Meier curve")
    if check.pit.failed and check.binary:
        return Misfit("its probabilities do not match how often the event happens")
    if check.pit.failed:
        found = _from_pit(check.pit, outliers)
        if piled := next((name for name in ("zeros", *AT_BOUND.values()) if name in failed), None):
            return replace(found, shape=f"{found.shape}, and {_SHAPES[piled][failed[piled]]}")
        return found
    shapes = [_SHAPES[name][failed[name]] for name in _SHAPES if name in failed]
    if failed.get("max") is True and failed.get("min") is False:
        shapes = ["its predictions are too thin in the tails"]
    if failed.get("max") is False and failed.get("min") is True:
        shapes = ["both its tails reach too far"]
    shape = listed(shapes[:2]) or f"it does not reproduce the data's {listed(failed)}"
    top = check.observed.max()
    if (
        failed.get("max") is False
        and not check.discrete
        and (tied := (check.observed == top).sum()) >= _CEILING
    ):
        hint = f"If the top value, shared by {tied:,} rows, is a ceiling, write censored(y, upper={top:g})."
        return Misfit(shape, hint)
    if failed.get("min") is True and not check.discrete:
        return Misfit(shape, "", SKEWED)
    wider = outliers or failed.get("sd") or failed.get("zeros")
    return Misfit(shape, "", WIDER if wider else ())


def findings(check: Check, model: str, family: str, foreign: bool = False) -> list[Finding]:
    """One warning if the check failed, and a note if it passed with little to go on.

    Of a `foreign` model the `family` may be unknown, and then so is what else to try.
    """
    pit, numbers = check.pit, {"pit_p": check.pit.p_value}
    if not check.failed:
        message = (
            f"The LOO-PIT check says little: {pit.doubtful:,} of {len(pit.values):,} rows weigh too much "
            "to be predicted from the others."
        )
        return [Finding("check_weak", message, model=model)] * (pit.doubtful > len(pit.values) / 5)
    found = misfit(check, family)
    beyond = [_beyond(name, each) for name, each in check.every_statistic.items() if each.failed]
    sentences = [f"It fails the predictive checks: {found.shape}.", found.evidence]
    sentences += [f"No simulated data set reaches the data's {listed(beyond)}."] * bool(beyond)
    families = found.families if family else ()
    remedy = f"Try the {listed(families, last='or')} family." if families else _GENERAL_REMEDY
    if found.of_groups:
        remedy = "See plot.group_effects(), and look for a missing predictor of whole groups."
    if foreign and families:  # Its library has other names for them.
        remedy = f"Try a {listed(map(_in_words, families), last='or')} likelihood."
    numbers |= {f"p_{name}": each.p_value for name, each in check.every_statistic.items()}
    message = " ".join(filter(None, sentences))
    return [Finding("misfit", message, "warning", model, numbers=numbers, remedy=remedy)]


def _in_words(family: str) -> str:
    return " ".join(_IN_WORDS.get(part, part) for part in family.split("_"))


def _beyond(name: str, statistic: Statistic) -> str:
    values = statistic.observed, float(np.median(statistic.replicated))
    share = name == "zeros" or name.startswith(("share ", survival.SURVIVAL))
    seen, usual = (f"{v:.0%}" if share else _short(v) for v in values)
    if seen == usual:
        seen, usual = (f"{value:.8g}" for value in values)
    return f"{_NOUNS.get(name, name)} ({seen}, against about {usual})"


def _short(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:z.3g}"


def _excess(rows: Bools, expected: float) -> float:
    """By how many standard errors the share of these rows exceeds what a true model gives."""
    return float((rows.mean() - expected) / np.sqrt(expected * (1 - expected) / len(rows)))


def _from_pit(pit: Pit, outliers: bool) -> Misfit:
    middle, tails = _excess(pit.inside(0.5), 0.5), _excess(~pit.inside(0.95), 0.05)
    low = _excess(pit.values < 0.5, 0.5)
    # The third Legendre polynomial, scaled to unit variance, picks out a lopsided shape.
    centred = 2 * pit.values - 1
    skew = float((5 * centred**3 - 3 * centred).mean() / 2 * np.sqrt(7 * len(centred)))
    outliers = outliers or _excess(~pit.inside(0.99), 0.01) > _CLEAR
    held = (
        f"Its 50% and 99% leave-one-out intervals hold {pit.inside(0.5).mean():.0%} and "
        f"{pit.inside(0.99).mean():.1%} of the rows."
    )
    below = f"{(pit.values < 0.5).mean():.0%} of the rows fall below their predicted median."
    if middle < -_CLEAR and tails > max(_CLEAR, abs(low)):
        return Misfit("its predictions are too narrow for the spread of the data", held, WIDER)
    if abs(skew) > max(_CLEAR, 0.7 * abs(middle)) and low * skew > 0:
        side, families = ("right", SKEWED) if low > 0 else ("left", ())
        shape = f"the data are more skewed to the {side} than its predictions"
        return Misfit(shape, below if abs(low) > 2 else "", families)
    if abs(low) > max(_CLEAR, abs(middle)):
        return Misfit(f"its predictions run too {'high' if low > 0 else 'low'}", below)
    if middle > _CLEAR and outliers:
        return Misfit("its predictions are too wide in the middle and too thin in the tails", held, WIDER)
    if middle > _CLEAR:
        return Misfit("its predictions are too wide" + " in the middle" * (tails > -_CLEAR), held)
    if middle < -_CLEAR:
        wide_tails = " and too wide in the tails" * (tails < -_CLEAR)
        return Misfit(f"its predictions are too narrow in the middle{wide_tails}", held)
    if outliers or abs(tails) > _CLEAR:
        thin = outliers or tails > 0
        return Misfit(
            f"its predictions are too {'thin' if thin else 'wide'} in the tails", held, WIDER * thin
        )
    if level := next(filter(pit.miscovers, LEVELS), None):
        share = pit.inside(level).mean()
        shape = f"its {level:.0%} intervals are too {'wide' if share > level else 'narrow'}"
        return Misfit(shape, f"They hold {share:.1%} of the rows.")
    ordered = np.sort(pit.values)
    place = ordered[np.abs(ordered - np.linspace(0, 1, len(ordered))).argmax()]
    share = (pit.values <= place).mean()
    evidence = f"{share:.0%} of the rows fall below their predicted {place:.0%} quantile."
    return Misfit("the data bunch where its predictions do not", evidence)
