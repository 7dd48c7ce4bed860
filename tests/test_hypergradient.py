import pytest
import torch
from shadowprice.uplift.hypergradient import last_layer_response, score_curvature

from shadowprice.uplift import losses
from shadowprice.uplift.networks import Output
from shadowprice.uplift.outcomes import Rows, Units

N_ARMS, N_HIDDEN, N_ROWS, DAMPING = 3, 2, 40, 0.05


@pytest.fixture(autouse=True)
def _double_precision():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def last_layer(is_centred):
    """A network with a frozen trunk, as a function of its last layer's weights."""
    hidden = torch.randn(1, N_HIDDEN, N_ROWS)
    log_propensity = torch.randn(1, N_ARMS, N_ROWS).log_softmax(1) if is_centred else None

    def network(weights):
        weights = weights.view(2, N_ARMS, N_HIDDEN + 1)
        effects = (weights[..., :-1] @ hidden[0] + weights[..., -1:])[None]
        return Output(
            Output(effects, hidden, log_propensity).centre(effects), hidden, log_propensity
        )

    return network


@pytest.mark.parametrize("is_centred", [False, True])
@pytest.mark.parametrize("links", [("identity", "log"), ("logit", "identity"), ("log", "logit")])
def test_the_last_layer_hypergradient_matches_finite_differences(links, is_centred):
    torch.manual_seed(0)
    lower, upper = last_layer(is_centred), last_layer(is_centred)
    arm, units = torch.randint(N_ARMS, (N_ROWS,)), Units(links, N_ARMS)
    rows = Rows(None, arm, torch.rand(2, N_ROWS), torch.rand(2, N_ROWS), torch.rand(2), units)
    teacher, outcomes, logits, direction = torch.randn(4, 1, 2, N_ARMS, N_ROWS)
    prices = torch.tensor([[0.3, 1.0]])

    def lower_loss(weights, pulls):
        output = lower(weights)
        errors = losses.pseudo_label_loss(losses.teacher_gap(output, teacher), pulls)
        return (
            errors + losses.factual_loss(output.scores, rows)
        ).mean() + DAMPING * weights @ weights / 2

    def optimum(logits):
        weights, pulls = (
            torch.zeros(2 * N_ARMS * (N_HIDDEN + 1)),
            losses.teacher_weights(logits.sigmoid(), rows),
        )
        for _ in range(8):
            hessian = torch.autograd.functional.hessian(lambda w: lower_loss(w, pulls), weights)
            gradient = torch.autograd.functional.jacobian(lambda w: lower_loss(w, pulls), weights)
            weights = weights - torch.linalg.solve(hessian, gradient)
        return weights

    def decision_loss(scores):
        worth, reward = (losses.priced(x, prices) for x in (units.means(scores), outcomes))
        return losses.ppl_loss(worth, reward, 0.7).mean()

    best = optimum(logits)
    output, judged = lower(best), upper(best)
    slope = torch.autograd.functional.jacobian(decision_loss, judged.scores)
    pulls = losses.teacher_weights(logits.requires_grad_().sigmoid(), rows)
    curvature = score_curvature(output, rows, pulls) / N_ROWS
    response = last_layer_response(output, curvature, judged, slope, DAMPING)
    surrogate = -(pulls * losses.teacher_gap(output, teacher) * response).sum() / N_ROWS
    (hypergradient,) = torch.autograd.grad(surrogate, logits)

    ahead, behind = (
        decision_loss(upper(optimum(logits.detach() + step * direction)).scores)
        for step in (1e-5, -1e-5)
    )
    torch.testing.assert_close(
        (hypergradient * direction).sum(), (ahead - behind) / 2e-5, rtol=1e-5, atol=0
    )


@pytest.mark.parametrize(("cost_weight", "expected"), [(0, -1.931417), (0.5, -1.414607)])
def test_the_ppl_loss_matches_a_worked_example(cost_weight, expected):
    predicted = torch.tensor([[[1, 2, 2.25], [1, 2.5, 2.5], [1, 2.25, 3]], [[0, 1, 2.0]] * 3]).mT[
        None
    ]
    observed = torch.zeros(1, 2, 3, 3)
    observed[0, :, [1, 2, 0], [0, 1, 2]] = 3 * torch.tensor([[2, 3, 1.0], [1, 2, 0]])
    worth = losses.priced(predicted, torch.tensor([[0.5]]))
    reward = losses.priced(observed, torch.tensor([[float(cost_weight)]]))
    assert losses.ppl_loss(worth, reward, 1).mean() == pytest.approx(expected, abs=1e-6)
