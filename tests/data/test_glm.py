import subprocess
import sys

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from shadowprice.data.glm import fit_glm

EXACT = {"tolerance": 1e-10, "most_steps": 100}


def test_a_weighted_logistic_regression_matches_scikit_learns():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(300, 3)), rng.random(300)
    y = (x[:, 0] + rng.logistic(size=300) > 0).astype(float)
    theirs = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-10).fit(x, y, weight)
    precision = torch.full((3,), 2.0).double()
    ours = fit_glm(
        torch.tensor(x.T), torch.tensor(y), precision, weight=torch.tensor(weight), **EXACT
    )
    np.testing.assert_allclose(ours.coefficients, theirs.coef_[0], atol=1e-5)


def test_a_linear_model_with_an_offset_and_a_prior_matches_the_closed_form():
    x, (y, offset) = torch.randn(3, 50).double(), torch.randn(2, 50).double()
    prior, precision = torch.tensor([[1, 2, 3], [5, 1, 9]]).double()
    linear = {"mean_of": lambda score: score, "variance_of": torch.ones_like}
    fit = fit_glm(x, y, precision, prior_mean=prior, offset=offset, **linear, **EXACT)
    exact = torch.linalg.solve(x @ x.T + precision.diag(), x @ (y - offset) + precision * prior)
    torch.testing.assert_close(fit.coefficients, exact)


def test_reading_a_table_does_not_import_torch():
    code = "import sys, shadowprice.data.io.reading; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
