"""The baselines' losses against plain loops and closed forms, and their older saved weights."""

import math
from itertools import combinations
from statistics import median_low

import numpy as np
import pytest
import torch

import shadowprice
from shadowprice.uplift.baselines import dhcl, representation, weighting
from shadowprice.uplift.core.outcomes import OutcomeScale, Rows
from shadowprice.uplift.core.paper_trainer import HeadedNetwork, NetworkModel, PaperTrainer
from tests.helpers import TOY, TOY_PRICES, toy


def train(method, table, arm_cost=TOY_PRICES, **options):
    return shadowprice.train(table, **TOY, arm_cost=arm_cost, method=method, **options)


def test_each_joint_loss_matches_a_loop_and_trains_only_its_own_network():
    torch.manual_seed(0)
    arm, seen = torch.tensor([0, 1, 2, 1, 0]), torch.randn(2, 5)
    units = OutcomeScale(("identity", "identity"), 3)
    rows = Rows(None, arm, seen, torch.ones(2, 5), torch.ones(2), units, torch.arange(5))
    scores, imputed = (torch.randn(1, 2, 3, 5, requires_grad=True) for _ in range(2))
    propensity, mask = 0.1 + 0.8 * torch.rand(1, 5), torch.tensor([[1, 1, 1, 1, 0.0]])
    terms = weighting.joint_losses(scores, imputed, rows, mask, propensity)

    robust = joint = 0
    for i, t in enumerate(arm[:4]):
        f, m, e = scores[0, ..., i].detach(), imputed[0, ..., i].detach(), propensity[0, i]
        error = ((f[:, t] - seen[:, i]) ** 2).sum() / 2
        guessed = [((f[:, j] - m[:, j]) ** 2).sum() / 2 for j in range(3)]
        robust += (sum(guessed) + (error - guessed[t]) / e) / 3 / 4
        joint += (error - guessed[t]) ** 2 / e / 4
    for name, expected, trains in (
        ("doubly_robust", robust, [True, False]),
        ("imputation", joint, [False, True]),
    ):
        torch.testing.assert_close(terms[name][0], expected)
        slopes = torch.autograd.grad(terms[name], (scores, imputed), allow_unused=True)
        assert [slope is not None for slope in slopes] == trains


def test_the_imbalance_skips_rare_offers_and_rows_that_are_not_the_members():
    torch.manual_seed(0)
    hidden, arm = torch.randn(1, 4, 12), torch.tensor([0] * 5 + [1] * 4 + [2] * 3)
    mask = (torch.arange(12) < 10)[None]
    points = [x / np.linalg.norm(x) for x in hidden[0].T[:10].numpy()]
    width = median_low(math.dist(*pair) for pair in combinations(points, 2))

    def likeness(some, others):
        gaps = [math.dist(a, b) for a in some for b in others]
        return np.mean([math.exp(-((gap / width) ** 2) / 2) for gap in gaps])

    expected = [
        likeness(own, own) + likeness(points, points) - 2 * likeness(own, points)
        for own in (points[:5], points[5:9])
    ]
    found = representation.imbalance_of(representation.mmd, hidden, arm, mask, 3)
    assert float(found) == pytest.approx(np.mean(expected), rel=1e-3)


def test_cfr_has_a_unit_representation_and_a_head_for_each_offer():
    network = train("cfr-mmd", toy(300), learn_from="experiment", epochs=1).model.network
    assert isinstance(network, HeadedNetwork)
    output = network(torch.randn(7, network.tower.trunk.first.weight.shape[2]))
    torch.testing.assert_close(output.hidden.norm(dim=1), torch.ones(5, 7))
    weights = [head.head.weight for head in network.heads]
    slopes = torch.autograd.grad(output.scores[:, :, 1].sum(), weights)
    assert [bool(slope.any()) for slope in slopes] == [False, True, False]


@pytest.mark.parametrize(("method", "n_prices"), [("dfcl-pifd", 1), ("dfcl-difd", 3)])
def test_dfcl_adds_up_the_finite_difference_losses_of_the_plain_reward(
    method, n_prices, monkeypatch
):
    table, found = toy(200), {}

    def first_loss(trainer, source, loss, validate, upper):
        upper.pause(0, None)
        rows = source.rows
        found["loss"] = loss(rows, source.masks.train)["decision"][0].item()
        found["predicted"] = rows.units.restore(trainer.network.score(rows.features))[0].numpy()
        found["rows"] = source.masks.train[0].nonzero()[:, 0].tolist()
        found["prices"] = upper.state[0][0].tolist()
        found["study"] = trainer.context.study
        return train_as_usual(trainer, source, loss, validate=validate, upper=upper)

    train_as_usual = PaperTrainer.train
    monkeypatch.setattr(PaperTrainer, "train", first_loss)
    train(method, table, epochs=1, **({"train_budget": [0.3]} if n_prices == 1 else {}))
    study, (revenue, cost) = found["study"], found["predicted"]
    seen, unit = study.experiment, study.experiment.revenue.std()
    assert len(found["prices"]) == n_prices

    expected = 0
    for price in found["prices"]:
        for i in found["rows"]:
            a, t = (revenue[:, i] - price * cost[:, i]) / unit, seen.arm[i]
            u = (seen.revenue[i] - price * seen.cost[i]) / unit / study.probability[i]
            best, slope = a.argmax(), np.zeros(3)
            if best == t:
                slope = u / np.maximum(a[t] - a, 0.01)
                slope[t] = -u / max(a[t] - np.delete(a, t).max(), 0.01)
            else:
                slope[[t, best]] = np.array([-u, u]) / max(a[best] - a[t], 0.01)
            expected += slope @ np.exp(a) / np.exp(a).sum() / len(found["rows"])
    # α is 10, beside squared errors that carry a half.
    assert found["loss"] == pytest.approx(expected / 20, rel=1e-3)


@pytest.mark.parametrize("n_steps", [1, 2])
def test_dhcls_losses_are_the_published_ones_and_least_at_the_return(n_steps):
    q, revenue, cost = torch.linspace(0.01, 0.99, 99), 0.6, 2.0
    found = dhcl.step_losses(q.logit().expand(1, n_steps, -1), revenue, cost)[0, 0]
    if n_steps == 1:
        expected = -(revenue * (q / (1 - q)).log() + cost * (1 - q).log())
    else:
        expected = 5 * (cost * q**2 - 2 * revenue * q)
    torch.testing.assert_close(found, expected)
    assert float(q[found.argmin()]) == pytest.approx(revenue / cost)


def test_dhcl_learns_the_return_with_two_offers():
    table = toy(8_000, shares=(0.5, 0.5, 0), gain=lambda x: 3 + x)
    people = toy(seed=2)
    scores = shadowprice.predict(train("dhcl", table, {"small": 2}), people)
    assert ((scores["score_small"] - scores["score_none"]) - 3 - people.x).abs().mean() < 0.6


@pytest.fixture(scope="module")
def dhcl_run():
    return train("dhcl", toy(300), epochs=1)


@pytest.mark.parametrize(
    ("is_old", "returns"),
    [(False, [10 / (1 + 9 * math.e**2)] * 2), (True, 1 + 10 * np.tanh([-0.2, 0.1]))],
)
def test_dhcl_climbs_no_further_than_its_worst_step_and_reads_old_weights_as_before(
    is_old, returns, dhcl_run
):
    blueprint = dhcl_run.record.blueprint
    saved = {name: x.clone() for name, x in dhcl_run.model.state_dict().items()}
    saved["network.tower.head.weight"].zero_()
    saved["network.tower.head.bias"][:, 1:3, 0] = torch.tensor([-2.0, 1.0])
    if is_old:
        del saved["is_sigmoid"]
    model = dhcl.StepReturns(blueprint)
    model.load_state_dict(saved)
    score, cost = model(torch.zeros(1, blueprint.encoder.width))[0, :, model.order, 0].detach()
    np.testing.assert_allclose(score.diff() / cost.diff() / model.usual_return, returns, rtol=1e-4)


@pytest.mark.parametrize("has_heads", [False, True])
def test_a_network_loads_with_or_without_heads(has_heads, dhcl_run):
    blueprint = dhcl_run.record.blueprint
    saved, loaded = NetworkModel(blueprint), NetworkModel(blueprint)
    if has_heads:
        saved.use_heads()
    loaded.load_state_dict(saved.state_dict())
    features = torch.randn(5, blueprint.encoder.width)
    assert torch.equal(loaded(features), saved(features))
