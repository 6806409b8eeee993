"""Small random models and batches, and a reference RNNsearch written from the papers' equations."""

from argparse import Namespace

import torch
from fairseq.data import Dictionary
from fairseq.models import ARCH_CONFIG_REGISTRY, ARCH_MODEL_REGISTRY

from fairseq_stroke import register
from fairseq_stroke.constants import EOS, PAD
from fairseq_stroke.data.bundle import PreprocessingBundle
from fairseq_stroke.hanzi.strokes import StrokeTable
from fairseq_stroke.models.rnnsearch import RNNsearchConfig, RNNsearchModel
from fairseq_stroke.tokenizers.text_processor import TextProcessor
from fairseq_stroke.training.criterion import FusedCrossEntropy

STROKES = StrokeTable({"w": "134", "1": "5", "2": "2511", "大": "134", "丶": "4"})


def build_dictionary(size):
    dictionary = Dictionary()
    for index in range(size - len(dictionary)):
        dictionary.add_symbol(f"w{index}")
    return dictionary


def _build_task(vocab_size):
    source_text = "".join(f"w{index} 1\n" for index in range(16))
    target = TextProcessor("en", "sentencepiece")
    return Namespace(
        source_dictionary=build_dictionary(20),
        target_dictionary=build_dictionary(vocab_size),
        bundle=PreprocessingBundle(None, target, source_text, "", STROKES, 20),
    )


def build_fairseq_model(arch, vocab_size, seed=0):
    register()
    torch.manual_seed(seed)
    args = Namespace(encoder_embed_dim=16, encoder_ffn_embed_dim=20, stroke_embed_dim=5)
    if not arch.startswith("transformer"):
        args.criterion = "cross_entropy"
        args.decoder_embed_dim = args.decoder_out_embed_dim = 16
        args.encoder_layers = args.decoder_layers = "[(16, 3)] * 2" if arch == "fconv" else 1
    ARCH_CONFIG_REGISTRY[arch](args)
    args.share_decoder_input_output_embed = False
    args.max_source_positions = args.max_target_positions = 64
    return ARCH_MODEL_REGISTRY[arch].build_model(args, _build_task(vocab_size))


def build_rnn(cell="gru", stroke_dim=3, vocab_size=150, seed=0, **options):
    torch.manual_seed(seed)
    cfg = RNNsearchConfig(
        rnn_cell=cell,
        encoder_embed_dim=7,
        stroke_embed_dim=stroke_dim,
        encoder_hidden_size=6,
        decoder_embed_dim=5,
        decoder_hidden_size=8,
        attention_dim=9,
        dropout=0.0,
        **options,
    )
    model = RNNsearchModel.build_model(cfg, _build_task(vocab_size))
    for parameter in model.parameters():  # A zero bias would hide a misplaced one.
        parameter.data.normal_(std=0.5)
    return model


def build_criterion(model, smoothing=0.1):
    task = Namespace(target_dictionary=model.decoder.dictionary)
    return FusedCrossEntropy(task, False, smoothing)


def generate_batch(source_lengths, target_lengths, vocab_size=150, left_pad=True):
    tokens = torch.full((len(source_lengths), max(source_lengths)), PAD)
    strokes = torch.zeros(*tokens.shape, 6, dtype=torch.long)
    target = torch.full((len(target_lengths), max(target_lengths)), PAD)
    for row, (src_len, tgt_len) in enumerate(zip(source_lengths, target_lengths, strict=True)):
        start = tokens.size(1) - src_len if left_pad else 0
        tokens[row, start : start + src_len] = torch.randint(3, 20, (src_len,))
        tokens[row, start + src_len - 1] = EOS
        for position in range(start, start + src_len - 1):
            stroke_count = int(torch.randint(7, ()))
            strokes[row, position, :stroke_count] = torch.randint(1, 6, (stroke_count,))
        target[row, :tgt_len] = torch.randint(3, vocab_size, (tgt_len,))
    characters_per_word = torch.randint(1, 4, tokens.shape) * (tokens != PAD)
    character_indices = torch.randint(5, (len(tokens), int(characters_per_word.sum(1).max())))
    net_input = {
        "src_tokens": tokens,
        "src_lengths": torch.tensor(source_lengths),
        "src_strokes": strokes,
        "src_characters": torch.tensor(list(map(ord, "w12大x")))[character_indices],
        "src_characters_per_word": characters_per_word,
        "src_copy_markers": strokes[:, :, 0] % 5,
        "prev_output_tokens": torch.cat([torch.full((len(target), 1), EOS), target[:, :-1]], 1),
    }
    return {"net_input": net_input, "target": target, "ntokens": sum(target_lengths)}


def compute_reference_logits(model, cell, tokens, strokes, previous_tokens):
    """One unpadded sentence, with torch's own cells; shape (tgt_len, vocab_size)."""
    weights = dict(model.named_parameters())

    def get_layer(name):
        return weights[f"{name}.weight"], weights.get(f"{name}.bias", 0)

    def run_cell(inputs, state, input_weight, input_bias, state_weight, state_bias):
        matrices = (input_weight, state_weight, input_bias, state_bias)
        if cell == "gru":
            return [torch.gru_cell(inputs[None], state[0][None], *matrices)[0]]
        return [x[0] for x in torch.lstm_cell(inputs[None], [s[None] for s in state], *matrices)]

    words = list(weights["encoder.embedding.words.weight"][tokens])
    if (table := weights.get("encoder.embedding.features.strokes.weight")) is not None:
        means = [table[s[s > 0] - 1].mean(0) if s.any() else table[0] * 0 for s in strokes]  # eq. 9
        words = [torch.cat(pair) for pair in zip(words, means, strict=True)]  # eq. 10
    directions = []
    for index, order in enumerate((1, -1)):
        prefix = f"encoder.network.directions.{index}"
        layers = (*get_layer(f"{prefix}.from_input"), *get_layer(f"{prefix}.from_state"))
        state, states = [words[0].new_zeros(6)] * 2, []
        for word in words[::order]:
            state = run_cell(word, state, *layers)
            states.append(state[0])
        directions.append(torch.stack(states[::order]))
    h = torch.cat(directions, 1)

    weights = {name.removeprefix("decoder.network."): value for name, value in weights.items()}
    recurrent_layer = get_layer("gates_and_query_from_state")
    (U, W_a), (b_U, b_a) = (x.split([len(x) - 9, 9]) for x in recurrent_layer)
    W_y, b_y = get_layer("gates_from_word")
    W = torch.cat([W_y, weights["gates_from_context.weight"]], 1)
    W_s, b_s = get_layer("first_state")
    U_o, b_o = get_layer("readout_from_state_and_word")
    state, logits = [torch.tanh(W_s @ directions[1][0] + b_s), h.new_zeros(8)], []
    for y in weights["embedding.weight"][previous_tokens]:
        e = (
            torch.tanh(W_a @ state[0] + b_a + h @ weights["keys.weight"].T)
            @ weights["energy_weight"]
        )
        c = e.softmax(0) @ h
        state = run_cell(torch.cat([y, c]), state, W, b_y, U, b_U)
        t = U_o @ torch.cat([state[0], y]) + weights["readout_from_context.weight"] @ c + b_o
        logits.append(weights["output.weight"] @ t.view(2, -1).amax(0) + weights["output.bias"])
    return torch.stack(logits)


def compute_reference_batch(model, cell, sample):
    inputs, logits = sample["net_input"], []
    for row, target in enumerate(sample["target"]):
        is_word = inputs["src_tokens"][row] != PAD
        source = inputs["src_tokens"][row, is_word], inputs["src_strokes"][row, is_word]
        previous_tokens = inputs["prev_output_tokens"][row, target != PAD]
        logits.append(compute_reference_logits(model, cell, *source, previous_tokens))
    return torch.cat(logits)
