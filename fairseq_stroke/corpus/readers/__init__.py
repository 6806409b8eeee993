"""One module for each input format. Each registers its suffixes in `base.READERS`.

Every module is imported on the first lookup, so each imports its parsing library lazily.
"""
