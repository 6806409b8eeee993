"""The networks as fairseq models and architectures."""
