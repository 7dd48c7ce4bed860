"""TSM-SL: predict the outcomes, then allocate."""

from shadowprice.uplift.core.context import FitContext, MethodResult
from shadowprice.uplift.core.paper_trainer import PaperTrainer, supervised


def fit_tsm_sl(context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context)
    return trainer.train(trainer.table(), supervised(trainer.network))
