"""The symbols that Thot sees instead of tokens, so that it never parses user text as markup."""

from collections.abc import Iterable, Sequence

SymbolSentences = Sequence[list[str]]


class SymbolTable:
    """Maps the tokens of one side to symbols, which are a prefix followed by the token's ID.

    Attributes:
        tokens: The tokens in ID order.
    """

    def __init__(self, prefix: str, vocabulary: Iterable[str]) -> None:
        """
        Args:
            prefix: One letter that identifies the side.
            vocabulary: The data-bin's tokens in ID order. Stored tables depend on these IDs.
        """
        self._prefix = prefix
        self.tokens = list(vocabulary)
        self._symbols = {token: f"{prefix}{index}" for index, token in enumerate(self.tokens)}

    def encode_tokens(self, tokens: Sequence[str]) -> list[str]:
        """Return the symbols of `tokens`. A token outside the vocabulary gets the next free ID."""
        for token in tokens:
            if token not in self._symbols:
                self._symbols[token] = f"{self._prefix}{len(self.tokens)}"
                self.tokens.append(token)
        return [self._symbols[token] for token in tokens]
