"""Finding and reading corpus files. Imports neither torch nor fairseq."""
