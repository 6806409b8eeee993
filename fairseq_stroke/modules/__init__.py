"""The network layers, in torch without fairseq."""
