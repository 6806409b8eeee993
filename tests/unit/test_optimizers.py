"""The fused optimizers against fairseq's own."""

import copy
from argparse import Namespace

import pytest
import torch
from fairseq.optim.adadelta import Adadelta
from fairseq.optim.adam import FairseqAdam, FairseqAdamConfig
from torch.testing import assert_close

from fairseq_stroke.compat.optimizers import install_fused_optimizer


def build_adam(parameters, decay):
    cfg = FairseqAdamConfig(lr=[0.01], adam_eps=1e-3, weight_decay=decay, tpu=False)
    cfg.adam_betas = "(0.9, 0.98)"
    return FairseqAdam(cfg, parameters)


def build_adadelta(parameters, decay):
    flags = Namespace(lr=[0.9], adadelta_rho=0.95, adadelta_eps=1e-6, weight_decay=decay)
    return Adadelta(flags, parameters)


@pytest.mark.parametrize("build", [build_adam, build_adadelta])
@pytest.mark.parametrize("decay", [0.0, 0.01])
@pytest.mark.parametrize("clip", [0.0, 1.0])
def test_updates_and_state_match_fairseq(build, decay, clip):
    torch.manual_seed(0)
    stock_parameters = [torch.nn.Parameter(torch.randn(shape)) for shape in ((700, 200), (5,))]
    fused_parameters = copy.deepcopy(stock_parameters)
    stock, fused = build(stock_parameters, decay), build(fused_parameters, decay)
    install_fused_optimizer(fused)
    assert type(fused) is not type(stock) and type(fused).__name__ == type(stock).__name__
    for step in range(6):
        gradients = [
            torch.randn_like(p) * (torch.rand_like(p) > 0.5) * 0.3**step for p in stock_parameters
        ]
        norms = []
        for optimizer in (stock, fused):
            optimizer.zero_grad()
            for parameter, gradient in zip(optimizer.params, gradients, strict=True):
                parameter.grad = gradient.clone()
            optimizer.multiply_grads(0.1)
            norms.append(optimizer.clip_grad_norm(clip))
            optimizer.step()
        assert_close(*norms, rtol=1e-4, atol=0)
        assert_close(fused_parameters, stock_parameters, rtol=0, atol=2e-6)
        if step == 2:
            states = copy.deepcopy([fused.state_dict(), stock.state_dict()])
            stock.load_state_dict(states[0]), fused.load_state_dict(states[1])
