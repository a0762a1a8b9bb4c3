"""Block elimination against the inverse of the whole matrix."""

import numpy as np
import pytest
from scipy.linalg import block_diag

from whichmodel.numerics.mixed import pattern
from whichmodel.numerics.mixed.columns import Columns
from whichmodel.numerics.mixed.factorisation import Factorisation
from whichmodel.numerics.mixed.roots import Roots
from whichmodel.numerics.mixed.structure import Grouped, Structure, elimination_order

ROWS, FITS = 240, 2
INNER = np.arange(ROWS) // 3
GROUPS = {
    "inner": INNER,
    "middle": INNER // 4,
    "outer": INNER // 16,
    "crossed": np.arange(ROWS) % 7,
    "many crossed": np.arange(ROWS) * 7 % 71,
}
CASES = {
    "dense alone": ([], 4),
    "one term alone": ([("inner", 1)], 0),
    "slopes": ([("inner", 3)], 3),
    "two terms of one factor": ([("inner", 1), ("inner", 2)], 2),
    "nested": ([("outer", 2), ("inner", 1), ("middle", 2)], 2),
    "crossed": ([("inner", 2), ("crossed", 2)], 1),
    "sparsely crossed": ([("inner", 2), ("many crossed", 1), ("middle", 1), ("crossed", 1)], 2),
    "crossed alone": ([("inner", 1), ("many crossed", 2)], 0),
}


@pytest.fixture(params=CASES)
def case(request, monkeypatch):
    if "sparsely" in request.param:
        monkeypatch.setattr(pattern, "_WORTH_LOADING", 0)
        monkeypatch.setattr(pattern, "_DENSE_SPEED", 1)
    rng, (wanted, dense) = np.random.default_rng(0), CASES[request.param]
    terms = [Grouped(GROUPS[g], GROUPS[g].max() + 1, rng.normal(size=(ROWS, q))) for g, q in wanted]
    order, nested = elimination_order(terms)
    structure = Structure(terms := [terms[index] for index in order], nested)
    x, trained = rng.normal(size=(ROWS, dense)), np.flatnonzero(rng.random(ROWS) < 0.7)
    by_term = [rng.normal(size=(FITS, term.width, term.width)) for term in terms]
    roots, weights = Roots(structure, by_term, rng.random((FITS, dense))), rng.random((FITS, len(trained)))
    columns = Columns(structure, trained, x[trained])
    found = Factorisation(columns, columns.cross_products(weights), roots)

    design = np.hstack([*(z[:, None] * np.eye(t.count)[t.codes] for t in terms for z in t.loadings.T), x])
    blocks = [np.kron(root[1], np.eye(term.count)) for root, term in zip(by_term, terms, strict=True)]
    root = block_diag(*blocks, np.diag(roots.dense[1]))
    whitened = design[trained] @ root
    covariance = np.linalg.inv(np.eye(len(root)) + whitened.T * weights[1] @ whitened)
    return found, columns, Columns(structure, slice(None), x), design, root, covariance


def test_determinant_solution_and_variances(case):
    found, trained, every, design, root, covariance = case
    values = np.random.default_rng(1).normal(size=(FITS, len(trained)))
    solved = found.solve(trained.gathered(values))
    assert found.log_determinant[1] == pytest.approx(-np.linalg.slogdet(covariance)[1])
    np.testing.assert_allclose(solved[1], covariance @ root.T @ design[trained.rows].T @ values[1], atol=1e-9)
    np.testing.assert_allclose(every.at(found.roots.times(solved))[1], design @ root @ solved[1], atol=1e-9)
    variances = np.diag(design @ root @ covariance @ root.T @ design.T)
    np.testing.assert_allclose(every.variances(found.covariance())[1], variances)
    for index, (term, span) in enumerate(zip(every.terms, every.structure.spans, strict=True)):
        own = covariance[span, span].reshape(term.width, term.count, term.width, term.count)
        np.testing.assert_allclose(found.term_covariance(index)[1], np.einsum("agbg->abg", own), atol=1e-10)


def test_unit_noises_give_a_root_of_the_covariance(case):
    found, _, every, _, root, covariance = case
    structure, unit, fits = every.structure, np.eye(len(root)), np.ones(len(root), np.intp)
    rest = found.rest_deviations(fits, unit[:, structure.rest])

    def noise(index, effect, groups):
        return unit[:, structure.spans[index].start + effect * structure.terms[index].count + groups]

    nested = [
        found.roots.terms[index][1]
        @ found.nested_deviations(index, np.arange(term.count), fits, rest, noise)[:, : term.width]
        for index, term in enumerate(structure.terms[: structure.nested])
    ]
    drawn = np.hstack([*(each.reshape(len(root), -1) for each in nested), rest])
    np.testing.assert_allclose(drawn.T @ drawn, root @ covariance @ root.T, atol=1e-9)
