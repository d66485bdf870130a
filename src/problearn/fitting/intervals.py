"""A 95% interval for each parameter of a subject's likelihood fit."""

import numpy as np

from problearn.fitting.problems import Problems

_Z = 1.959964
# That of a uniform position, so that a parameter on which the data are silent spans its bounds.
_LEAST_PRECISION = 1.0


def intervals(problems: Problems, which: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The ends, on the search scale, for these problems at their best: (2, problems, free)."""
    axes = np.arange(len(problems.free))
    information = problems.quadratic_models(which, positions, axes)[:, 1:, 1:]
    covariance = np.linalg.inv(information + _LEAST_PRECISION * np.eye(len(axes)))
    reach = _Z * np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    return np.clip([positions - reach, positions + reach], 0, 1)
