import pytest
import torch

from piquet_train.networks.muon import orthogonalised


@pytest.mark.parametrize("shape", [(8, 32), (32, 8)])
def test_a_step_is_nearly_orthogonal_and_leaves_an_idle_unit_out(shape):
    momentum = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    momentum[0] *= 1e-20
    step = orthogonalised(momentum)
    assert not step[0].any()
    assert torch.linalg.svdvals(step[1:]).tolist() == pytest.approx([0.9] * min(step[1:].shape), abs=0.3)
