"""From raw text to tokens and back: protected spans, sentences and tokenizers. Imports no torch.

`TOKENIZERS` imports every module here, so a module imports slow libraries only when it uses them.
"""
