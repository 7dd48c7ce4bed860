import torch

from shadowprice.training.schedule import Schedule


def test_a_large_table_is_dealt_whole_and_mixed():
    n_rows = 2**20 + 5_000
    batches = Schedule(1, 4_096, 0.1, None).deal(n_rows, torch.device("cpu"))
    assert batches.flatten()[:n_rows].sort().values.equal(torch.arange(n_rows))
    assert (batches[:250].double().mean(1) / n_rows - 0.5).abs().max() < 0.03
