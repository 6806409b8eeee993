"""A GPU against the CPU."""

import pytest
import torch
from fairseq.utils import move_to_cuda

from fairseq_stroke.modules.linear import set_precision
from networks import build_criterion, build_rnn, generate_batch
from support import parse_generate_bleu, run_generate, run_train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
MODELS = [
    {},
    {"cell": "lstm"},
    {"attention_kind": "none"},
    {"word_parts": "characters", "literals": "copy", "lexical_shortcut": True},
]


def compute_loss_and_gradient(model, sample):
    model.encoder.embedding.eval()  # Nothing else in it is random.
    loss = build_criterion(model)(model, sample)[0]
    gradients = torch.autograd.grad(loss, list(model.parameters()))
    return loss.item(), torch.cat([gradient.flatten() for gradient in gradients]).cpu()


@pytest.mark.parametrize("options", MODELS, ids=str)
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("auto", 0.1)])
def test_gpu_loss_and_gradient_match_cpu(options, precision, tolerance):
    gpu_model, sample = build_rnn(**options).cuda(), generate_batch([7, 4, 1, 7], [3, 5, 2, 1])
    set_precision(gpu_model, precision)
    loss, gradient = compute_loss_and_gradient(gpu_model, move_to_cuda(sample))
    cpu_loss, cpu_gradient = compute_loss_and_gradient(build_rnn(**options), sample)
    assert loss == pytest.approx(cpu_loss, rel=tolerance)
    assert (gradient - cpu_gradient).norm() < tolerance * cpu_gradient.norm()


@pytest.mark.parametrize("flags", ["", "--fp16", "--amp"])
def test_commands_train_and_translate_on_gpu(data, tmp_path, flags):
    run_train(
        data, tmp_path, "--max-update", 300, *flags.split(), arch="rnnsearch_stroke_plus_small"
    )
    assert parse_generate_bleu(run_generate(data, tmp_path / "checkpoint_best.pt")) > 40
