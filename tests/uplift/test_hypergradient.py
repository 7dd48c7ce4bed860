import pytest
import torch
from torch import nn

from shadowprice.uplift.bilevel.bridges import BridgeWeights
from shadowprice.uplift.bilevel.implicit import conjugate_gradient, explicit, implicit
from shadowprice.uplift.bilevel.step import LogBatch, last_layer_surrogate
from shadowprice.uplift.core import losses
from shadowprice.uplift.core.networks import Output
from shadowprice.uplift.core.outcomes import OutcomeScale, Rows

N_ARMS, N_HIDDEN, N_ROWS = 3, 2, 40
DAMPING = 0.05


@pytest.fixture(autouse=True)
def _double_precision():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


class LastLayer(nn.Module):
    """Takes its frozen trunk's work as input: the hidden units, and the propensities or None."""

    def __init__(self, weights):
        super().__init__()
        self.weights = nn.Parameter(weights[None])

    def forward(self, trunk):
        return last_layer(self.weights, trunk.hidden, trunk.centring)


def last_layer(weights, hidden, centring):
    weights = weights.view(2, N_ARMS, N_HIDDEN + 1)
    effects = (weights[..., :-1] @ hidden[0] + weights[..., -1:])[None]
    return Output(Output(effects, hidden, centring).centre(effects), hidden, centring)


class BilevelProblem:
    """A small bi-level problem. `logits` set both the gates and a weight on each row."""

    def __init__(self, links, is_centred):
        torch.manual_seed(0)
        self.log, self.experiment = (
            Output(
                None,
                torch.randn(1, N_HIDDEN, N_ROWS),
                torch.randn(1, N_ARMS, N_ROWS).log_softmax(1) if is_centred else None,
            )
            for _ in range(2)
        )
        arm = torch.randint(N_ARMS, (N_ROWS,))
        units = OutcomeScale(links, N_ARMS)
        self.rows = Rows(None, arm, *torch.rand(2, 2, N_ROWS), torch.rand(2), units, None)
        self.teacher, self.outcomes, self.logits, self.direction = torch.randn(
            4, 1, 2, N_ARMS, N_ROWS
        )

    def log_batch(self, logits):
        weights = BridgeWeights(
            2 * logits[:, 0, 0].sigmoid(), losses.teacher_weights(logits.sigmoid(), self.rows)
        )
        return LogBatch(self.rows, torch.ones(1, N_ROWS), self.teacher, weights)

    def lower(self, weights, logits):
        return (
            self.log_batch(logits)
            .loss(last_layer(weights, self.log.hidden, self.log.centring))
            .sum()
        )

    def optimum(self, logits):
        def damped(weights):
            return self.lower(weights, logits) + DAMPING * weights @ weights / 2

        weights = torch.zeros(2 * N_ARMS * (N_HIDDEN + 1))
        for _ in range(10):
            hessian = torch.autograd.functional.hessian(damped, weights)
            weights = weights - torch.linalg.solve(
                hessian, torch.autograd.functional.jacobian(damped, weights)
            )
        return weights

    def decision_loss(self, scores):
        pair = self.rows.units.means(scores), self.outcomes
        return losses.ppl_loss(
            *(losses.priced(x, torch.tensor([[0.3, 1.0]])) for x in pair), 0.7
        ).mean()

    def losses_of_a_network(self):
        log_batch = self.log_batch(self.logits.requires_grad_())
        return (
            lambda net: log_batch.loss(net(self.log)),
            lambda net: self.decision_loss(net(self.experiment).scores),
        )

    def check(self, surrogate, solve, tolerance=1e-5):
        """The surrogate's slope against a central difference of the decision loss at `solve`."""
        ahead, behind = (
            self.decision_loss(
                LastLayer(solve(self.logits.detach() + step * self.direction))(
                    self.experiment
                ).scores
            )
            for step in (1e-5, -1e-5)
        )
        (gradient,) = torch.autograd.grad(surrogate, self.logits)
        slope = (gradient * self.direction).sum()
        # The slope along a random direction is of the order of the gradient's length.
        atol = tolerance * float(gradient.norm())
        torch.testing.assert_close(slope, (ahead - behind) / 2e-5, rtol=0, atol=atol)


@pytest.mark.parametrize("is_centred", [False, True])
@pytest.mark.parametrize("links", [("identity", "log"), ("logit", "identity"), ("log", "logit")])
def test_the_last_layer_hypergradient_matches_finite_differences(links, is_centred):
    problem = BilevelProblem(links, is_centred)
    network = LastLayer(problem.optimum(problem.logits))
    on_experiment = network(problem.experiment)
    slope = torch.autograd.functional.jacobian(problem.decision_loss, on_experiment.scores)
    log_batch = problem.log_batch(problem.logits.requires_grad_())
    surrogate, _ = last_layer_surrogate(
        log_batch, network(problem.log), on_experiment, slope, DAMPING
    )
    problem.check(surrogate, problem.optimum)


def test_the_cg_hypergradient_matches_finite_differences():
    problem = BilevelProblem(("identity", "log"), is_centred=False)
    network = LastLayer(problem.optimum(problem.logits))
    surrogate, solve = implicit(
        network, *problem.losses_of_a_network(), 0.1, 0, 50, torch.tensor([DAMPING])
    )
    assert solve.residual < 1e-4
    problem.check(surrogate, problem.optimum, tolerance=3e-3)


def test_the_explicit_hypergradient_matches_finite_differences_of_one_step():
    problem = BilevelProblem(("identity", "log"), is_centred=False)
    start = torch.linspace(-0.5, 0.5, 18)

    def one_step(logits):
        return start - 0.1 * torch.autograd.functional.jacobian(
            lambda w: problem.lower(w, logits), start
        )

    problem.check(explicit(LastLayer(start), *problem.losses_of_a_network(), 0.1), one_step)


def test_cg_solves_each_member_and_is_safe_on_negative_curvature():
    hessians = torch.tensor([[1, 4.0], [-1, -4], [4, -1], [1, 1]])
    target = torch.tensor([[1, 1.0], [1, 1], [1, 1], [0, 0]])
    solve = conjugate_gradient(lambda vector: hessians * vector, target, 50)
    # Exact; the gradient itself; the one step taken before the bend; nothing to solve.
    torch.testing.assert_close(
        solve.solution, torch.tensor([[1, 0.25], [1, 1], [2 / 3, 2 / 3], [0, 0]])
    )
    assert solve.met_negative_curvature.tolist() == [False, True, True, False]
