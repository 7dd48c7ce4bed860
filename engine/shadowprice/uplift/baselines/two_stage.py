"""TSM-SL: predict the outcomes, then allocate."""

from shadowprice.uplift.model import UpliftModel
from shadowprice.uplift.plain import Lab, supervised
from shadowprice.uplift.workbench import Workbench


def fit_tsm_sl(bench: Workbench) -> UpliftModel:
    lab = Lab(bench)
    return lab.train(lab.table(), supervised(lab.network))
