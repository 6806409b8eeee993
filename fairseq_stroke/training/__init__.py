"""Datasets, the criterion, optimizers and validation for fairseq-train."""
