import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tracesync.clocks.fit.multilevel_loops import Multilevel
from tracesync.clocks.fit.start import reached
from tracesync.clocks.fit.stiffness import Stiffness
from tracesync.clocks.fit.system_loops import Design, System

SEEDS = st.integers(0, 10**6)


def dense_band(band):
    _, knots, clocks = band.shape
    upper = sum(np.diag(band[d].ravel()[: (knots - d) * clocks], d * clocks) for d in range(3))
    return upper + np.triu(upper, 1).T


def stiffness_for(random, knots, clocks):
    knots_s = np.cumsum(np.append(0, random.uniform(0.5, 2, knots - 1)))
    return Stiffness.expected(knots_s, random.uniform(1, 9, clocks), np.full(clocks, 10.0), np.ones(clocks, bool))


@given(seed=SEEDS)
def test_the_priors_band_is_the_derivative_of_its_pull(seed):
    random = np.random.default_rng(seed)
    stiffness, bend = stiffness_for(random, 9, 3), random.normal(size=(9, 3))
    assert np.allclose(dense_band(stiffness.band()) @ bend.ravel(), stiffness.pull(bend).ravel())


@given(seed=SEEDS, clocks=st.sampled_from([2, 7, 60]))
def test_the_solver_agrees_with_a_dense_one(seed, clocks):
    random, knots, terms, rows = np.random.default_rng(seed), 5, 4, 6 * clocks
    source, knot = (random.integers(0, limit, rows, np.int32) for limit in (clocks, knots - 1))
    target = (source + random.integers(1, clocks, rows, np.int32)) % clocks
    group, lead = random.integers(1, terms, rows, np.int32), np.zeros(rows, np.int32)
    share, floor, plain = random.random((3, rows))
    own, term_weight = stiffness_for(random, knots, clocks).band(), random.uniform(1, 2, terms)

    gap = np.zeros((rows, knots * clocks + terms))
    for clock, sign in ((target, 1), (source, -1)):
        gap[np.arange(rows), knot * clocks + clock] += sign * (1 - share)
        gap[np.arange(rows), (knot + 1) * clocks + clock] += sign * share
    past = gap.copy()
    past[np.arange(rows), knots * clocks + group] = -1
    matrix = past.T @ (floor[:, None] * past) + gap.T @ (plain[:, None] * gap)
    matrix[:-terms, :-terms] += dense_band(own)
    matrix[-terms:, -terms:] += np.diag(term_weight)

    curves, levels = (
        Multilevel(clocks, knots, source, target, floor),
        Multilevel(clocks + terms, 1, source, target, floor),
    )
    curves.factor(own, source, target, knot, share, floor + plain)
    levels.factor(np.outer([1.0, 0, 0], np.ones(clocks + terms))[:, None], source, target, 0 * knot, 0 * share, plain)
    design = Design(knot * clocks + source, knot * clocks + target, group, lead, share, (knots, clocks, terms))
    system = System(
        design,
        floor,
        plain,
        own,
        term_weight,
        np.zeros(terms, np.int32),
        np.minimum(np.arange(terms), 1.0),
        curves,
        levels,
    )
    forces = random.normal(size=len(matrix))
    forces[-terms] = 0  # the term of lanes without a lead
    assert np.allclose(system.solve(forces, 1e-20, 0), np.linalg.solve(matrix, forces), atol=1e-6)


@given(seed=SEEDS)
def test_a_clock_is_reached_if_some_chain_ties_it_to_a_measured_one(seed):
    random = np.random.default_rng(seed)
    source, target = random.integers(0, 30, (2, 20))
    measured = (random.random(30) < 0.1) | (np.arange(30) == 0)
    expected = measured.copy()
    for _ in range(30):
        expected[np.concatenate([source[expected[target]], target[expected[source]]])] = True
    assert np.array_equal(reached(measured, source, target), expected)
