"""The network, its loss and its gradients against the papers' equations."""

import copy
import gc

import pytest
import torch
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from fairseq.distributed import ModuleProxyWrapper
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close

from fairseq_stroke.constants import PAD
from fairseq_stroke.kernels import output_loss
from fairseq_stroke.kernels.backends.cpu import CpuBackend
from fairseq_stroke.kernels.matmul import MatmulKernel
from fairseq_stroke.modules.dropout import Dropout
from fairseq_stroke.modules.linear import Linear, set_precision
from networks import build_criterion, build_rnn, compute_reference_batch, generate_batch

CELLS = pytest.mark.parametrize("cell", ["gru", "lstm"])
LENGTHS = ([7, 4, 1, 7, 2] * 4)[:19], ([3, 6, 2, 1, 6] * 4)[:19]


def compute_loss(model, sample, smoothing=0.1):
    return build_criterion(model, smoothing)(model, sample)


def compute_gradients(loss, model):
    return torch.autograd.grad(loss * 0.7, list(model.parameters()))


@CELLS
@pytest.mark.parametrize("stroke_dim", [0, 3])
@pytest.mark.parametrize("left_pad", [True, False])
def test_padded_batch_matches_reference(cell, stroke_dim, left_pad):
    model, sample = build_rnn(cell, stroke_dim), generate_batch(*LENGTHS, left_pad=left_pad)
    logits = model(**sample["net_input"])[0][sample["target"] != PAD]
    assert_close(logits, compute_reference_batch(model, cell, sample), atol=2e-5, rtol=1e-4)


@CELLS
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("variant", ["default", "plain", "packed", "blocked"])
def test_loss_and_gradients_match_reference(cell, smoothing, variant, monkeypatch):
    if variant == "plain":
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    if variant == "packed":
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    if variant == "blocked":
        monkeypatch.setattr(CpuBackend, "block_size", 310)
        monkeypatch.setattr(output_loss, "_MAX_CHUNK_LOGITS", 3000)
    model, sample = build_rnn(cell), generate_batch(*LENGTHS)
    log_probs = compute_reference_batch(model, cell, sample).log_softmax(1)
    targets = sample["target"][sample["target"] != PAD]
    expected, expected_nll = label_smoothed_nll_loss(log_probs, targets, smoothing)
    loss, _, log = compute_loss(model, sample, smoothing)
    assert_close((loss, log["nll_loss"]), (expected, expected_nll))
    assert_close(
        compute_gradients(loss, model), compute_gradients(expected, model), atol=2e-4, rtol=1e-3
    )


@pytest.mark.parametrize("left_pad", [True, False])
def test_no_attention_model_matches_reference(left_pad):
    model = build_rnn(stroke_dim=0, attention_kind="none")
    sample = generate_batch(*LENGTHS, left_pad=left_pad)
    (encoder,), decoder = model.encoder.network.directions, model.decoder.network
    inputs, logits = sample["net_input"], []
    encoding = [getattr(m, n) for n in ("weight", "bias") for m in encoder.children()]
    input_weight = torch.cat([decoder.gates_from_word.weight, decoder.gates_from_context.weight], 1)
    recurrent = decoder.gates_from_state
    decoding = input_weight, recurrent.weight, decoder.gates_from_word.bias, recurrent.bias
    for row, tokens in enumerate(inputs["src_tokens"]):
        h, z = torch.zeros(1, 6), torch.zeros(1, 8)
        for x in model.encoder.embedding.words.weight[tokens[tokens != PAD]]:
            h = torch.gru_cell(x[None], h, *encoding)
        previous = inputs["prev_output_tokens"][row, sample["target"][row] != PAD]
        for w in decoder.embedding.weight[previous]:
            z = torch.gru_cell(torch.cat([w[None], h], 1), z, *decoding)  # eq. 2
            logits.append(z @ decoder.output.weight.T + decoder.output.bias)  # eq. 3
    targets = sample["target"][sample["target"] != PAD]
    expected = torch.nn.functional.cross_entropy(torch.cat(logits), targets, reduction="sum")
    loss = compute_loss(model, sample, 0.0)[0]
    assert_close(loss, expected)
    assert_close(
        compute_gradients(loss, model), compute_gradients(expected, model), atol=2e-4, rtol=1e-3
    )


def test_radical_model_averages_radicals():
    model, captured = build_rnn(word_parts="radicals"), []
    model.encoder.network.register_forward_pre_hook(lambda _, inputs: captured.append(inputs[0]))
    radicals = torch.tensor([[[214, 1], [85, 0], [0, 0]]])
    model.encoder(torch.tensor([[4, 5, 2]]), src_strokes=radicals * 0 + 1, src_radicals=radicals)
    table = model.encoder.embedding.features["radicals"].weight
    expected = torch.stack([(table[213] + table[0]) / 2, table[84], table[0] * 0])
    assert_close(captured[0][0, :, 7:], expected)


def test_loss_is_exact_when_probability_underflows():
    layer = Linear(1, 3)
    layer.weight.data, layer.bias.data = torch.zeros(3, 1), torch.tensor([0.0, 300.0, 0.0])
    assert layer.compute_loss(torch.ones(1, 1), torch.tensor([2]), 0.0)[0] == 300


@CELLS
@torch.no_grad()
def test_incremental_decoding_matches_teacher_forcing(cell):
    model, inputs = build_rnn(cell).eval(), generate_batch(*LENGTHS)["net_input"]
    forced, extra = model(**inputs)
    previous = inputs.pop("prev_output_tokens")
    encoded, state = model.encoder(**inputs), {}
    for step in range(previous.size(1)):
        logits, step_extra = model.decoder(previous[:, : step + 1], encoded, state)
        assert_close(logits[:, 0], forced[:, step])
        assert_close(step_extra["attn"][0][:, 0], extra["attn"][0][:, step])


def test_bf16_gradients_are_close_to_fp32():
    model, sample = build_rnn(), generate_batch(*LENGTHS)
    exact = torch.cat(
        [item.flatten() for item in compute_gradients(compute_loss(model, sample)[0], model)]
    )
    set_precision(model, "bf16")
    approximate = torch.cat(
        [item.flatten() for item in compute_gradients(compute_loss(model, sample)[0], model)]
    )
    assert approximate.dtype == torch.float32
    assert 0 < (approximate - exact).norm() < 0.1 * exact.norm()


def test_bf16_matches_torch_bf16(monkeypatch):
    model, sample, gradients = build_rnn(), generate_batch(*LENGTHS), []
    for precision, onednn in (("fp32", False), ("bf16", False), ("bf16", True)):
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", onednn)
        set_precision(model, precision)
        loss = compute_loss(model, sample)[0]
        gradients.append(torch.cat([item.flatten() for item in compute_gradients(loss, model)]))
    exact, plain, actual = gradients
    assert (actual - plain).norm() < 0.5 * (exact - plain).norm()


@pytest.mark.parametrize("rows", [1, 19, 700])
@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
@torch.no_grad()
def test_matmul_error_is_small_in_each_precision(precision, rows):
    torch.manual_seed(0)
    layer, inputs = Linear(50, 2000).eval(), torch.randn(rows, 50)
    layer.weight.normal_(), layer.bias.normal_()
    layer.precision = precision
    exact = inputs @ layer.weight.T + layer.bias
    assert (layer(inputs) - exact).norm() < 0.03 * exact.norm()


def test_decoding_kernels_follow_weight_updates():
    model, inputs = build_rnn(), generate_batch(*LENGTHS)["net_input"]
    with torch.no_grad():
        model.eval()(**inputs)
    model.train()(**inputs)
    for parameter in model.parameters():
        parameter.data.mul_(0.5)  # As fairseq's optimizers write.
    with torch.no_grad():
        assert_close(model.eval()(**inputs)[0], copy.deepcopy(model)(**inputs)[0])
        model.load_state_dict(build_rnn(seed=1).state_dict())
        assert_close(model(**inputs)[0], build_rnn(seed=1)(**inputs)[0])


def test_backward_releases_matmul_kernels():
    model, sample = build_rnn(), generate_batch(*LENGTHS)
    gc.collect()
    gc.disable()
    try:
        before = sum(issubclass(type(item), MatmulKernel) for item in gc.get_objects())
        compute_loss(model, sample)[0].backward()
        assert sum(issubclass(type(item), MatmulKernel) for item in gc.get_objects()) == before
    finally:
        gc.enable()


def test_dropout_preserves_rate_and_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(100_000, 4))
    assert_close((dropped == 0).float().mean(0), torch.full((4,), 0.3), atol=0.01, rtol=0)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_fused_loss_supports_find_unused_parameters(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    model, sample = build_rnn(), generate_batch(*LENGTHS)
    expected = torch.autograd.grad(compute_loss(model, sample)[0], list(model.parameters()))
    torch.distributed.init_process_group(
        "gloo", (tmp_path / "store").as_uri(), rank=0, world_size=1
    )
    try:
        wrapped = ModuleProxyWrapper(DistributedDataParallel(model, find_unused_parameters=True))
        for _ in range(2):
            model.zero_grad()
            compute_loss(wrapped, sample)[0].backward()
    finally:
        torch.distributed.destroy_process_group()
    assert_close([parameter.grad for parameter in model.parameters()], list(expected))


def test_fused_loss_ignores_autocast():
    model, sample = build_rnn(), generate_batch(*LENGTHS)
    expected = compute_loss(model, sample)[0]
    with torch.autocast("cpu"):  # fairseq's --amp wraps the criterion too.
        loss = compute_loss(model, sample)[0]
    assert_close(
        (loss, compute_gradients(loss, model)), (expected, compute_gradients(expected, model))
    )
