import pytest
import torch

from shadowprice.uplift.core import losses
from shadowprice.uplift.core.decision import DecisionLoss, DecisionSettings
from shadowprice.uplift.core.outcomes import OutcomeScale, Rows

# Three people and three offers, worked by hand with λ = 0.5 and equal probabilities.
PREDICTED = torch.tensor([[[1, 2, 2.25], [1, 2.5, 2.5], [1, 2.25, 3]], [[0, 1, 2.0]] * 3]).mT[None]
ARM, OBSERVED = torch.tensor([1, 2, 0]), torch.tensor([[2, 3, 1.0], [1, 2, 0]])
PRICE = torch.tensor([[0.5]])
EVERYONE = torch.arange(3)


def worked_loss(loss, is_priced, scores=PREDICTED):
    rows = Rows(
        None, ARM, OBSERVED, None, None, OutcomeScale(("identity", "identity"), 3), EVERYONE
    )
    decision = DecisionLoss(
        rows, torch.full((3,), 1 / 3), 0 * PREDICTED, DecisionSettings(loss, (0.5,), 1, is_priced)
    )
    decision.shadow_prices = PRICE
    return decision.loss(scores, EVERYONE, torch.ones(1, 3))[0]


@pytest.mark.parametrize(
    ("loss", "is_priced", "expected"),
    [
        ("ppl", False, -1.931417),
        ("ppl", True, -1.414607),
        ("pifd", False, 1.765407),
        ("pifd", True, 1.298029),
    ],
)
def test_losses_match_the_worked_example(loss, is_priced, expected):
    assert float(worked_loss(loss, is_priced)) == pytest.approx(expected, abs=1e-5)


def test_the_pifd_gradient_matches_the_worked_example():
    (slope,) = torch.autograd.functional.jacobian(
        lambda x: worked_loss("pifd", False, x), PREDICTED
    )
    expected = [
        [0.947115, -3.469218, 2.522103],
        [-0.222789, 2.43328, -2.210492],
        [-0.221834, -0.10683, 0.328664],
    ]
    torch.testing.assert_close(slope[0].T, torch.tensor(expected), atol=1e-5, rtol=0)
    torch.testing.assert_close(slope[1], -0.5 * slope[0])


def test_with_two_offers_the_finite_differences_are_those_of_brute_force():
    torch.manual_seed(0)
    worth, arm = torch.randn(1, 1, 2, 30), torch.randint(2, (30,))
    found = losses.finite_differences(worth, arm, torch.ones(1, 1, 1, 30))[0, 0]
    moves = torch.linspace(-6, 6, 24_001)
    for row in range(30):
        for offer in range(2):
            moved = worth[0, 0, :, row, None] + moves * (torch.arange(2) == offer)[:, None]
            loss = -(moved.argmax(0) == arm[row]).float()
            change = loss - loss[12_000]
            least = torch.where(change != 0, moves.abs(), torch.inf).argmin()
            if 0.05 < moves[least].abs() < 6:
                assert float(found[offer, row]) == pytest.approx(
                    float(change[least] / moves[least]), rel=0.02
                )
