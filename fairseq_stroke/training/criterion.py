"""A faster equivalent of fairseq's two cross-entropy criteria."""

from fairseq.criterions import FairseqCriterion
from fairseq.criterions.cross_entropy import CrossEntropyCriterion
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from torch import Tensor, nn

from fairseq_stroke.constants import PAD
from fairseq_stroke.modules.linear import Linear
from fairseq_stroke.training.dataset import Sample

REPLACED_CRITERIA = (CrossEntropyCriterion, LabelSmoothedCrossEntropyCriterion)


class FusedCrossEntropy(LabelSmoothedCrossEntropyCriterion):
    """Fuses the loss with the output layer of a model that sets `supports_fused_loss`.

    Checkpoints store this class's name, and fairseq compares it on resuming.
    """

    @classmethod
    def replace_criterion(cls, criterion: FairseqCriterion) -> FairseqCriterion:
        """Return the equivalent of `criterion`, or `criterion` itself if it is another loss."""
        if type(criterion) not in REPLACED_CRITERIA:
            return criterion
        names = ("eps", "ignore_prefix_size", "report_accuracy")
        options = (getattr(criterion, name, 0) for name in names)
        return cls(criterion.task, criterion.sentence_avg, *options)

    def forward(
        self, model: nn.Module, sample: Sample, reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Tensor | int]]:
        """Return the loss of `model` on `sample`, the sample size, and the values to log.

        Unless `reduce` is set, the loss has one value for each token.
        """
        needs_log_probs = self.report_accuracy or self.ignore_prefix_size or not reduce
        if needs_log_probs or not getattr(model, "supports_fused_loss", False):
            return super().forward(model, sample, reduce)
        target_ids = sample["target"].t().flatten()
        token_indices = (target_ids != PAD).nonzero()[:, 0]

        def compute_loss(output_layer: Linear, features: Tensor) -> tuple[Tensor, Tensor]:
            features = features.transpose(0, 1).flatten(0, 1).index_select(0, token_indices)
            return output_layer.compute_loss(features, target_ids[token_indices], self.eps)

        loss, nll_loss = model(**sample["net_input"], compute_loss=compute_loss)
        sentence_count = len(sample["target"])
        sample_size = sentence_count if self.sentence_avg else sample["ntokens"]
        logging_output = {
            "loss": loss.detach(),
            "nll_loss": nll_loss.detach(),
            "ntokens": sample["ntokens"],
            "nsentences": sentence_count,
            "sample_size": sample_size,
        }
        return loss, sample_size, logging_output
