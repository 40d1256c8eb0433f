"""Our dropout against what dropout must do."""

import pytest
import torch

from dynfact.models.dropout import Dropout


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_each_value_is_dropped_at_the_rate_and_the_mean_is_kept(rate):
    torch.manual_seed(0)
    # Four columns come from the four parts of one draw.
    result = Dropout(rate)(torch.ones(200_000, 4))
    is_dropped = (result == 0).float()
    torch.testing.assert_close(is_dropped.mean(0), torch.full([4], rate), atol=0.004, rtol=0)
    torch.testing.assert_close(torch.corrcoef(is_dropped.T), torch.eye(4), atol=0.01, rtol=0)
    assert result[result != 0].unique().tolist() == pytest.approx([1 / (1 - rate)], rel=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_seed_decides_the_mask_and_the_gradient_follows_it(dtype):
    states, results = torch.ones(7, 9, dtype=dtype, requires_grad=True), []
    for seed in (1, 2, 1):
        torch.manual_seed(seed)
        results.append(Dropout(0.3)(states))
    assert results[0].equal(results[2]) and not results[0].equal(results[1])
    assert results[0].dtype == dtype and torch.autograd.grad(results[0].sum(), states)[0].equal(results[0])


def test_the_extreme_rates_and_evaluation():
    states = torch.randn(5, 3)
    assert Dropout(0)(states).equal(states) and Dropout(0.5).eval()(states).equal(states)
    assert not Dropout(1)(states).any()
    assert Dropout(0.5)(states[:0]).shape == (0, 3)
