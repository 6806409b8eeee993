"""Constants that several layers share."""

FORMAT_VERSION = 2
"""The version of prepared data and checkpoints that this release writes."""

TASK_NAME = "stroke_translation"
SCORER_NAME = "stroke_bleu"

SPECIAL_TOKENS = ("<s>", "<pad>", "</s>", "<unk>")
"""The first four symbols of every fairseq dictionary."""
BOS, PAD, EOS, UNK = range(len(SPECIAL_TOKENS))

PRECISIONS = ("auto", "fp32", "bf16", "int8")

MAX_BEAM = 1000
AUTOMATIC_LENGTH = -1
"""A value of --max-len-b: 200 target tokens, or three for each source token if that is more."""
