"""Tables of counts, against R and against tables in which nothing is associated."""

import numpy as np
import pandas as pd
import pytest
from helpers import cli, conllu, write
from pytest import approx

import syntaxlab
from syntaxlab.stats.crosstab import attractions, table_association


def cells_of(grid):
    rows, columns = np.nonzero(grid)
    return pd.DataFrame({"a": rows, "b": columns, "count": np.asarray(grid)[rows, columns]})


CELLS_IN_R = """
cells <- read.csv("cells.csv", check.names = FALSE); names(cells)[1:2] <- c("a", "b")
grid <- xtabs(count ~ a + b, cells); whole <- suppressWarnings(chisq.test(grid, correct = FALSE))
at <- cbind(as.character(cells$a), as.character(cells$b))
each <- function(f) sapply(seq_len(nrow(cells)), function(i) {
    a <- cells$count[i]; row <- sum(grid[at[i, 1], ]); column <- sum(grid[, at[i, 2]])
    f(matrix(c(a, column - a, row - a, sum(grid) - row - column + a), 2))
})
wilson <- function(m) suppressWarnings(prop.test(m[1, 1], sum(m[1, ]), correct = FALSE))$conf.int
set.seed(1)
list(
    chi2 = unname(whole$statistic), p = whole$p.value,
    simulated = chisq.test(grid, simulate.p.value = TRUE, B = 1e5)$p.value,
    expected = whole$expected[at], residual = whole$stdres[at],
    fisher = each(function(m) fisher.test(m, conf.int = FALSE)$p.value),
    g2 = each(function(m) loglin(m, list(1, 2), print = FALSE)$lrt),
    delta_p = each(function(m) m[1, 1] / sum(m[1, ]) - m[2, 1] / sum(m[2, ])),
    log_ratio = each(function(m) -diff(log2(pmax(m[1, ], .5) / colSums(m)))),
    low = each(function(m) wilson(m)[1]), high = each(function(m) wilson(m)[2])
)
"""


def test_a_treebanks_table_is_rs(r, english):
    request = "pattern { e: V -[obj|nsubj|iobj|obl]-> X }"
    counts = syntaxlab.count(request, english, ["X.upos", "e.label"])
    ours = counts.attraction()
    theirs = r(CELLS_IN_R, {"cells": ours})
    assert (ours["count"] == 0).any() and len(ours) > 30
    for name in ("expected", "residual", "delta_p", "log_ratio", "low", "high"):
        assert list(ours[name]) == approx(theirs[name], rel=1e-9, abs=1e-12), name
    assert list(ours["p"]) == approx(theirs["fisher"], rel=1e-8, abs=1e-300)
    assert list(ours["g2"].abs()) == approx(theirs["g2"], rel=1e-8)
    assert counts.association().chi2 == approx(theirs["chi2"], rel=1e-12)


@pytest.mark.parametrize(
    ("grid", "test", "name", "tolerance"),
    [
        ([[20, 30, 25], [30, 20, 40], [9, 14, 12]], "Pearson", "p", 1e-12),
        ([[1, 6], [7, 2]], "Fisher", "fisher", 1e-12),
        ([[3, 0, 1], [1, 4, 2], [0, 2, 5]], "simulated", "simulated", 0.006),
    ],
)
def test_each_kind_of_table_gets_its_test(r, grid, test, name, tolerance):
    cells = cells_of(grid)
    ours, theirs = table_association(cells, seed=0), r(CELLS_IN_R, {"cells": cells})
    assert test in ours.test and ours.p == approx(np.ravel(theirs[name])[0], abs=tolerance)
    assert ours.cramers_v == approx(
        np.sqrt(theirs["chi2"] / np.sum(grid) / (min(np.shape(grid)) - 1))
    )


@pytest.mark.parametrize("shape", [(2, 2), (6, 2), (2, 5), (4, 3)])
@pytest.mark.slow
def test_holm_counts_each_distinct_test_once(r, shape):
    grid = np.random.default_rng(0).integers(1, 40, shape)
    ours = attractions(cells_of(grid))
    is_distinct = ((ours["a"] == 0) | (shape[0] > 2)) & ((ours["b"] == 0) | (shape[1] > 2))
    distinct = ours[is_distinct]
    theirs = r('p.adjust(read.csv("t.csv")$p, "holm")', {"t": distinct})
    assert list(distinct["p_holm"]) == approx(list(np.ravel(theirs)))


@pytest.mark.parametrize(("size", "rows", "runs"), [(25, 2, 600), (3000, 4, 600), (40, 4, 150)])
def test_p_is_calibrated(size, rows, runs):
    rng = np.random.default_rng(0)
    chances = np.outer(1 / np.arange(1, rows + 1), [3, 1] if rows == 2 else [3, 1, 1]).ravel()
    grids = rng.multinomial(size, chances / chances.sum(), runs).reshape(runs, rows, -1)
    found = filter(None, (table_association(cells_of(grid), seed=1) for grid in grids))
    rate = np.mean([each.p < 0.05 for each in found])
    assert 0.005 < rate < 0.05 + 3 * np.sqrt(0.05 * 0.95 / runs)


def test_few_tables_of_many_words_have_any_false_collexeme():
    rng = np.random.default_rng(0)
    chances = np.outer(1 / np.arange(1, 201), [9, 1]).ravel()
    grids = rng.multinomial(5000, chances / chances.sum(), 150).reshape(150, -1, 2)
    found = [attractions(cells_of(grid)) for grid in grids]
    assert np.mean([(each["p_holm"] < 0.05).any() for each in found]) <= 0.05
    assert np.mean([(each["p"] < 0.05).any() for each in found]) > 0.5


def test_a_table_that_cannot_be_tested_has_no_p():
    assert table_association(cells_of([[3, 4]]), seed=0) is None
    assert table_association(cells_of(np.eye(100, dtype=int)), seed=0).p is None
    corpus = write("a.conllu", conllu("a/X/0/root b/X/1/obj c/X/1/obj"))
    for request in ("pattern { V -[obj]-> O }", "pattern { V -[obj]-> O; O << V }"):
        start = ["count", request, corpus, "--stats", "--key", "V.form"]
        assert "share" in cli(*start).out
        found = cli(*start, "--key", "O.form", "--json").json
        assert found["association"] is None and all(cell["p"] is None for cell in found["cells"])
