"""The `prepare` pipeline, from corpus rows to a data-bin. Imports neither torch nor fairseq."""
