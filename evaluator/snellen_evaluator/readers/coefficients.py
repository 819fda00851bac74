"""One number for how well a whole panel agrees. Answers have a row for each reader."""

import numpy as np

from snellen_evaluator.readers.reading import Coefficient
from snellen_evaluator.resampling import Floats, Indices, Weights, ratio


def _fleiss(answers: Indices, weights: Weights) -> Floats:
    readers = len(answers)
    votes = np.array([(answers == grade).sum(axis=0) for grade in np.unique(answers)])
    agreeing = (votes * (votes - 1)).sum(axis=0)
    sums = weights.total(np.vstack([agreeing, votes]))
    ratings = sums[1:].sum(axis=0)
    chance = (ratio(sums[1:], ratings) ** 2).sum(axis=0)
    return ratio(ratio(sums[0], ratings * (readers - 1)) - chance, 1 - chance)


def _icc(answers: Floats, weights: Weights) -> Floats:
    readers, centred = len(answers), answers - np.median(answers)
    terms = [np.ones(answers.shape[1]), (centred**2).sum(axis=0), centred.sum(axis=0) ** 2]
    sums = weights.total(np.vstack([*terms, centred]))
    cases, squares, case_squares = sums[:3]
    correction = ratio(sums[3:].sum(axis=0) ** 2, readers * cases)
    of_cases = case_squares / readers - correction
    of_readers = ratio((sums[3:] ** 2).sum(axis=0), cases) - correction
    error = ratio(squares - correction - of_cases - of_readers, (cases - 1) * (readers - 1))
    between = ratio(of_cases, cases - 1)
    bias = ratio(readers * (of_readers / (readers - 1) - error), cases)
    return ratio(between - error, between + (readers - 1) * error + bias)


FLEISS = Coefficient("Fleiss' kappa", _fleiss)
# Two-way random effects, absolute agreement, one reader.
ICC = Coefficient("ICC(2,1)", _icc)
