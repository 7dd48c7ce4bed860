"""The default method in the style of scikit-learn."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from shadowprice.api.train import train
from shadowprice.data.io.reading import read_table
from shadowprice.options.types import NO_COLUMN, Device


class UpliftEstimator(BaseEstimator):  # type: ignore[misc]
    """Bi-DFCL on an experiment, as an estimator of each offer's effect on each person.

    Parameters
    ----------
    control
        The treatment that means doing nothing.
    arm_cost, lower_is_better, epochs, device
        As for `shadowprice.train`.
    random_state
        Its `seed`.

    Attributes
    ----------
    run_ : UpliftRun
        For `shadowprice.evaluate`, and `shadowprice.allocate` on the same columns.
    offers_ : list of str
        The offers other than the control, in the order of the columns of `predict`.

    Examples
    --------
    >>> import pandas as pd
    >>> from shadowprice.estimator import UpliftEstimator
    >>> rows = pd.read_csv("data_samples/experiment.csv")
    >>> X = rows[["age", "region", "orders_last_year"]]
    >>> model = UpliftEstimator("No offer", epochs=1).fit(X, rows["revenue"], rows["offer"])
    >>> model.predict(X).shape == (len(X), len(model.offers_))
    True
    """

    def __init__(
        self,
        control: Any = 0,
        *,
        arm_cost: Mapping[Any, float] | None = None,
        lower_is_better: bool = False,
        epochs: int | None = None,
        device: Device = "auto",
        random_state: int = 0,
    ) -> None:
        self.control = control
        self.arm_cost = arm_cost
        self.lower_is_better = lower_is_better
        self.epochs = epochs
        self.device = device
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        treatment: Any,
        *,
        cost: Any = None,
        propensity: Any = None,
        cluster: Any = None,
    ) -> Self:
        """Each argument after `X` has one value a row, as the option of its name describes."""
        features = self._features(X, reset=True)
        given = {"revenue": y, "treatment": treatment, "cost": cost}
        given |= {"propensity": propensity, "cluster": cluster}
        check_consistent_length(features, *given.values())
        # In brackets, so that no feature has the same name.
        roles: dict[str, Any] = {role: f"[{role}]" for role, x in given.items() if x is not None}
        columns = {name: np.asarray(given[role]).ravel() for role, name in roles.items()}
        self.run_ = train(
            features.assign(**columns),
            **roles,
            features=[*features],
            id=NO_COLUMN,
            control=self.control,
            arm_cost=self.arm_cost or {},
            lower_is_better=self.lower_is_better,
            epochs=self.epochs,
            device=self.device,
            seed=self.random_state,
        )
        self.offers_ = self.run_.labels[1:]
        for notice in self.run_.record.notices:
            if notice.level != "info":
                warnings.warn(notice.text, stacklevel=2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The change in `y` under each offer: rows × offers, or one value a row for one offer."""
        check_is_fitted(self)
        features, _ = self.run_.encoder.encode(read_table(self._features(X, reset=False)))
        gains = self.run_.model_on(self.device).predict(features).extra_revenue[:, 1:].numpy()
        effects = gains.astype(float) * (-1 if self.lower_is_better else 1)
        return effects[:, 0] if len(self.offers_) == 1 else effects

    def _features(self, X: Any, reset: bool) -> pd.DataFrame:
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = pd.DataFrame(X.toarray() if sparse.issparse(X) else X).reset_index(drop=True)
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(frame.shape[1])])
        return frame.set_axis([*names], axis="columns").infer_objects()
