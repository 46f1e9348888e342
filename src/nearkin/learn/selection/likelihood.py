"""The likelihood-ratio test of multinomial logistic regression, for unordered classes."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.stats import chi2

from nearkin.learn.arrays import Floats, Ints, Matrix, dense
from nearkin.learn.selection.design import Span

# Separable classes have no finite best fit. This penalty gives them one, and is too slight to
# move any other p-value.
_RIDGE = 1e-6
# Newton's method stops once a step promises less log-likelihood than this.
_TOLERANCE = 1e-6
_MOST_STEPS = 100
_MOST_HALVINGS = 40
_CELLS_PER_BLOCK = 1 << 19
# A term is not refitted if Wald's p-value is this many times smaller than one already found above
# alpha, or than alpha itself. The second decides what is kept, so it is the more cautious.
_BELOW_WEAKEST = 2
_BELOW_ALPHA = 100
# Where the classes are separable, Wald's p-value is near 1 for every term, and each would be
# refitted at every drop. So the search also ends at a term that is plainly useless, or once this
# many that could be dropped have been compared.
_USELESS = 0.99
_MOST_COMPARED = 3


class LikelihoodRatio:
    """Tests of terms by how much less likely the classes are without them.

    Each test takes a fit of its own, so Wald's approximation says which terms are worth one. It
    cannot decide, since it takes a term that separates the classes for a useless one.
    """

    def __init__(self, matrix: Matrix, codes: Ints, alpha: float) -> None:
        columns = dense(matrix)
        self._centred = columns - columns.mean(axis=0)
        self._codes = codes
        self._alpha = alpha
        # Those of the last fit to lose a term, which is where the next one starts.
        self._logits = np.zeros((codes.max(), len(codes)))

    def weakest(self, columns: Ints, span: Span, terms: list[Floats]) -> tuple[int, float]:
        """The term with the largest p-value, and that value. Each is given by its directions.

        Where every p-value is far below alpha, the value may be 0.
        """
        n_rows = len(self._codes)
        axes = np.vstack([span.whitening.T @ self._centred[:, columns].T, np.ones(n_rows)])
        full = _Logit(axes, self._codes).fit(self._logits @ axes.T / n_rows)
        terms = [np.pad(term, ((0, 1), (0, 0))) for term in terms]  # None reaches the constant.
        covariance = np.linalg.inv(full.hessian).astype(np.float64)
        wald_p_values, starts = zip(*(_wald(full, covariance, term) for term in terms), strict=True)

        weakest, largest, droppable = 0, 0.0, 0
        for term in np.argsort(np.negative(wald_p_values), kind="stable").tolist():
            bar = largest / _BELOW_WEAKEST if largest > self._alpha else self._alpha / _BELOW_ALPHA
            if wald_p_values[term] < bar:
                break
            rest = np.linalg.qr(terms[term], mode="complete").Q[:, terms[term].shape[1] :]
            reduced = _Logit(rest.T @ axes, self._codes).fit(starts[term] @ rest)
            dof = terms[term].shape[1] * len(self._logits)
            if (p_value := float(chi2.sf(2 * (reduced.loss - full.loss), dof))) > largest:
                weakest, largest = term, p_value
                self._logits = reduced.coefficients @ rest.T @ axes
            droppable += p_value > self._alpha
            if largest > max(_USELESS, self._alpha) or droppable == _MOST_COMPARED:
                break
        return weakest, largest


@dataclass(frozen=True)
class _Fit:
    coefficients: Floats
    """A row for each class but the first, whose logit is 0, and a column for each axis."""
    loss: float
    hessian: Floats


def _wald(full: _Fit, covariance: Floats, term: Floats) -> tuple[float, Floats]:
    """A term's p-value, and the coefficients without it, if the loss were quadratic."""
    contrasts = np.kron(np.eye(len(full.coefficients)), term)
    effects = full.coefficients.ravel() @ contrasts
    spread = covariance @ contrasts
    multipliers = np.linalg.solve(contrasts.T @ spread, effects)
    without = full.coefficients - (spread @ multipliers).reshape(full.coefficients.shape)
    return float(chi2.sf(effects @ multipliers, len(effects))), without


# In benchmarks/libraries.py, elimination takes up to 1.8 times as long with scikit-learn's
# newton-cholesky, which would replace only `fit`, as it gives no Hessian for Wald's test. With
# statsmodels' MNLogit it takes 1.7 to 11 times as long, and separable classes have no finite fit.
class _Logit:
    """Multinomial logistic regression on orthonormal axes, which are the rows of `axes`."""

    def __init__(self, axes: Floats, codes: Ints) -> None:
        self._axes = axes
        n_classes = codes.max() + 1
        self._truth = codes == np.arange(1, n_classes)[:, None]
        # This is the ridge about the mean of all classes, so it matters not which is the first.
        self._penalty = _RIDGE * (np.eye(n_classes - 1) - 1 / n_classes)

    def fit(self, start: Floats) -> _Fit:
        """Newton's method, each step halved until it gains."""
        # A start taken from a separated fit can be far worse than none.
        coefficients = min(start, np.zeros_like(start), key=lambda c: self._evaluate(c)[0])
        loss, probabilities = self._evaluate(coefficients)
        for _ in range(_MOST_STEPS):
            gradient = (probabilities - self._truth) @ self._axes.T + self._penalty @ coefficients
            hessian = self._hessian(probabilities)
            step = np.linalg.solve(hessian, gradient.ravel()).reshape(gradient.shape)
            if np.vdot(step, gradient) / 2 < _TOLERANCE:
                break
            for _ in range(_MOST_HALVINGS):
                trial_loss, probabilities = self._evaluate(coefficients - step)
                if trial_loss < loss:
                    break
                step /= 2
            else:
                break
            coefficients, loss = coefficients - step, trial_loss
        return _Fit(coefficients, loss, hessian)

    def _evaluate(self, coefficients: Floats) -> tuple[float, Floats]:
        """The penalised negative log-likelihood, and the probabilities of classes 1 and up."""
        logits = coefficients @ self._axes
        peaks = logits.max(axis=0, initial=0)
        odds = np.exp(logits - peaks)
        totals = odds.sum(axis=0) + np.exp(-peaks)
        loss = (peaks + np.log(totals)).sum() - logits.sum(where=self._truth)
        return loss + np.vdot(coefficients, self._penalty @ coefficients) / 2, odds / totals

    def _hessian(self, probabilities: Floats) -> Floats:
        hessian = np.kron(self._penalty, np.eye(len(self._axes)))
        size = _CELLS_PER_BLOCK // len(hessian)
        for start in range(0, probabilities.shape[1], size):
            axes, chances = (part[:, start : start + size] for part in (self._axes, probabilities))
            weighted = (chances[:, None] * axes).reshape(len(hessian), -1)
            within_classes = np.split(weighted @ axes.T, len(chances))
            hessian += block_diag(*within_classes) - weighted @ weighted.T
        return hessian
