"""Translation metrics and their significance test. Imports neither torch nor fairseq."""
