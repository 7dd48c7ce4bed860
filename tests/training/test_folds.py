import numpy as np
import pandas as pd
import torch

from shadowprice.training.folds import Folds, deal_in_turn


def test_every_part_gets_its_share_of_each_group():
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=503)
    part, _ = deal_in_turn(rng.random(503), 5, groups)
    assert np.ptp(pd.crosstab(groups, part).to_numpy(), axis=1).max() <= 1


def test_a_persons_rows_stay_together_and_away_from_their_own_member():
    folds = Folds.deal(np.arange(600) // 2, 3, 0, torch.device("cpu"))
    assert folds.fold[::2].equal(folds.fold[1::2])
    assert folds.fold.bincount().tolist() == [200, 200, 200]
    assert (folds.train ^ folds.validate).equal(folds.fold != torch.arange(3)[:, None])
