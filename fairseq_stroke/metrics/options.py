"""The scoring options that the command line needs without importing sacreBLEU."""

METRIC_TOKENIZERS = ("13a", "intl", "zh", "char", "bo-syllable", "bo-word", "none")
