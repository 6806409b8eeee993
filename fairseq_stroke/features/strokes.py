"""Stroke_seq (Tan et al.): the mean of a word's stroke embeddings."""

from fairseq_stroke.features.base import FEATURES, EmbeddingConfig, SourceFeature
from fairseq_stroke.features.mean_pooling import MeanPooledEmbedding
from fairseq_stroke.hanzi.normalization import normalize_source
from fairseq_stroke.hanzi.strokes import STROKE_CLASS_COUNT


@FEATURES.register("strokes")
class StrokeFeature(SourceFeature):
    """The stroke classes, 1 to 5, of a word's characters in writing order."""

    input_name = "src_strokes"

    def extract_word(self, word: str) -> list[int]:
        # Words from fairseq-preprocess are not normalized.
        return list(map(int, self.bundle.strokes.get_strokes(normalize_source(word))))

    def build_embedding(self, config: EmbeddingConfig) -> MeanPooledEmbedding:
        return MeanPooledEmbedding(self.input_name, STROKE_CLASS_COUNT, config.feature_dim)
