import pytest
import torch

from shadowprice import InputError
from shadowprice.progress import ignore
from shadowprice.training.layers import Linear
from shadowprice.training.loop import Task, fit
from shadowprice.training.schedule import Schedule


def run(scores, patience, loss=lambda model: {"climb": -model.bias[:, 0, 0]}):
    """Train two members whose bias only climbs, with validation scores given for each epoch."""
    model = Linear(2, 1, 1)
    seen = []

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
        run([(1, 1)], 1, loss=lambda model: {"broken": model.bias[:, 0, 0] * float("nan")})


def test_the_sum_of_the_terms_is_minimised_and_each_is_logged():
    def loss(model):
        bias = model.bias[:, 0, 0]
        return {"up": torch.tensor([1, 3]) - bias, "down": bias + 5}

    kept, _, trace = run([(1, 1), (2, 2)], patience=None, loss=loss)
    assert kept == [0, 0]
    assert trace.epochs == [
        {"epoch": n, "loss": 7, "validation": n, "loss_up": 2, "loss_down": 5} for n in (1, 2)
    ]


def test_a_loss_may_not_change_its_terms():
    names = iter("ab")
    with pytest.raises(ValueError, match="changed its terms"):
        run([(1, 1)], 1, loss=lambda model: {next(names): model.bias[:, 0, 0]})
