"""The phrase-based baseline, with Thot instead of Moses. Imports neither torch nor fairseq."""
