"""The Radicals system of Tan et al.: the mean of a word's radical embeddings."""

from fairseq_stroke.features.base import FEATURES, EmbeddingConfig, SourceFeature
from fairseq_stroke.features.mean_pooling import MeanPooledEmbedding
from fairseq_stroke.hanzi.normalization import normalize_source
from fairseq_stroke.hanzi.radicals import RADICALS


@FEATURES.register("radicals")
class RadicalFeature(SourceFeature):
    """The Kangxi radical, 1 to 214, of each Han character of a word."""

    input_name = "src_radicals"

    def extract_word(self, word: str) -> list[int]:
        return self.bundle.radicals.get_radical_ids(normalize_source(word))

    def build_embedding(self, config: EmbeddingConfig) -> MeanPooledEmbedding:
        return MeanPooledEmbedding(self.input_name, RADICALS, config.feature_dim)
