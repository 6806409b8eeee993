"""Installing the fused optimizers. fairseq builds its optimizer where no task hook reaches."""

import torch
from fairseq.optim import FairseqOptimizer, adadelta, adam

from fairseq_stroke.training.optimizers import Adadelta, FairseqAdam


def install_fused_optimizer(optimizer: FairseqOptimizer) -> None:
    """Change the class of `optimizer` in place, if it has a faster equivalent."""
    if type(optimizer) is adam.FairseqAdam and type(optimizer.optimizer) is adam.Adam:
        optimizer.__class__ = FairseqAdam
    elif type(optimizer) is adadelta.Adadelta and type(optimizer.optimizer) is torch.optim.Adadelta:
        optimizer.__class__ = Adadelta
