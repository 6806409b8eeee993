"""Validation BLEU, equal to sacreBLEU's on the raw references."""

import json
import logging
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
from fairseq.data import Dictionary, encoders
from fairseq.logging import metrics
from fairseq.tasks.translation import TranslationConfig
from torch import Tensor

from fairseq_stroke.constants import PAD
from fairseq_stroke.metrics.bleu import BLEU_STAT_COUNT, Bleu, References, compute_bleu_from_stats

logger = logging.getLogger(__name__)

_STAT_KEYS = [f"_bleu_{index}" for index in range(BLEU_STAT_COUNT)]


def compute_bleu_log(
    cfg: TranslationConfig,
    dictionary: Dictionary,
    outputs: Sequence[Tensor],
    targets: References | Tensor,
) -> dict[str, int]:
    """Return a batch's BLEU statistics, as numbers that fairseq can sum across workers.

    Args:
        cfg: The task's options.
        dictionary: The target dictionary.
        outputs: Each sentence's best tokens, annotated with their `Hypothesis`.
        targets: Each sentence's raw references or, for data from fairseq-preprocess, the target
            IDs; shape (batch, tgt_len).
    """
    references: References
    if isinstance(targets, Tensor):
        hypotheses = [_decode_binarized_text(cfg, dictionary, ids, False) for ids in outputs]
        references = [[_decode_binarized_text(cfg, dictionary, ids, True)] for ids in targets]
    else:
        hypotheses, references = (
            [dictionary.string(ids).detokenized_text for ids in outputs],
            targets,
        )
    if cfg.eval_bleu_print_samples:
        logger.info("example hypothesis: %s", hypotheses[0])
        logger.info("example reference: %s", references[0][0])
    bleu = Bleu(cfg.target_lang, tokenizer="none" if cfg.eval_tokenized_bleu else None)
    totals = np.sum(bleu.compute_statistics(hypotheses, references), 0)
    return dict(zip(_STAT_KEYS, map(int, totals), strict=True))


def reduce_bleu_logs(logging_outputs: Sequence[dict[str, Any]]) -> None:
    """Sum the statistics in `logging_outputs`, and log the corpus BLEU as `bleu`."""
    if not any(_STAT_KEYS[0] in output for output in logging_outputs):
        return
    for key in _STAT_KEYS:
        metrics.log_scalar_sum(key, int(sum(output.get(key, 0) for output in logging_outputs)))
    metrics.log_derived(
        "bleu", lambda meters: round(compute_bleu_from_stats(meters[k].sum for k in _STAT_KEYS), 2)
    )


def _decode_binarized_text(
    cfg: TranslationConfig, dictionary: Dictionary, token_ids: Tensor, is_reference: bool
) -> str:
    """Detokenize as the --eval-bleu flags specify. No hypothesis matches a reference's <unk>."""
    unk_string = "UNKNOWNTOKENINREF" if is_reference else None
    text = dictionary.string(
        token_ids[token_ids != PAD], cfg.eval_bleu_remove_bpe, unk_string=unk_string
    )
    options = json.loads(cfg.eval_bleu_detok_args)
    return encoders.build_tokenizer(Namespace(tokenizer=cfg.eval_bleu_detok, **options)).decode(
        text
    )
