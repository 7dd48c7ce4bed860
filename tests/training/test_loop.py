import pytest
import torch

from shadowprice import InputError
from shadowprice.progress import ignore
from shadowprice.training.layers import Linear
from shadowprice.training.loop import Task, fit
from shadowprice.training.schedule import Schedule


def run(scores, patience, loss=lambda model: -model.bias[:, 0, 0]):
    """Train two members whose bias only climbs, with validation scores given for each epoch."""
    model, seen = Linear(2, 1, 1), []

    def validate(candidate):
        seen.append(candidate.bias[:, 0, 0].clone())
        return torch.tensor(scores[len(seen) - 1]).float()

    schedule = Schedule(len(scores), 10, 0.1, patience)
    trace = fit(Task("Test", model, lambda rows: loss(model), validate, 25, schedule), ignore)
    return model.bias[:, 0, 0].tolist(), seen, trace


def test_each_member_stops_by_itself_and_keeps_its_best_epoch():
    # The first member's late improvement comes after its patience has run out.
    scores = [(1, 5), (2, 4), (2, 3), (0, 2), (0, 9), (0, 9), (0, 0)]
    kept, seen, trace = run(scores, patience=2)
    assert kept == [seen[0][0], seen[3][1]]
    assert trace.rows_seen == 6 * 25


def test_without_patience_every_epoch_runs_and_the_last_is_kept():
    kept, seen, trace = run([(1, 1), (2, 2), (3, 3)], patience=None)
    assert kept == seen[-1].tolist()
    assert trace.rows_seen == 3 * 25


def test_divergence_is_an_error():
    with pytest.raises(InputError, match="diverged"):
        run([(1, 1)], 1, loss=lambda model: model.bias[:, 0, 0] * float("nan"))
