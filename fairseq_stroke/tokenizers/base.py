"""The tokenizer interface and its registry."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from fairseq_stroke.registry import Registry

Side = Literal["source", "target"]


@dataclass(frozen=True)
class TrainingText:
    """The input of `Tokenizer.train_model`."""

    lines: Sequence[str]
    """A sample of one side of the training split, normalized and converted."""
    side: Side
    total_line_count: int
    """The number of lines in the split that `lines` was sampled from."""
    vocab_size: int | None = None
    """The value of `--source-vocab` or `--target-vocab`; None lets the tokenizer choose."""


class Tokenizer(ABC):
    """Splits one line into tokens. Register a subclass with `@TOKENIZERS.register(name)`."""

    sides: ClassVar[tuple[Side, ...]] = ("source", "target")
    """The sides that the tokenizer suits. On the target side, `detokenize` must be exact."""

    def __init__(self, model: bytes = b"", conversion: str | None = None) -> None:
        """
        Args:
            model: The result of `train_model`, which data-bins and checkpoints store.
            conversion: The script conversion that the input has been through, if any.
        """
        self.model = model
        self.conversion = conversion

    @classmethod
    def train_model(cls, text: TrainingText) -> bytes:
        """Return a serialized model of `text`. Only a tokenizer with a model overrides this."""
        return b""

    @classmethod
    def is_trainable(cls) -> bool:
        """Return whether the class overrides `train_model`."""
        return any("train_model" in vars(base) for base in cls.__mro__ if base is not Tokenizer)

    @abstractmethod
    def tokenize(self, text: str) -> list[str]:
        """Split normalized `text` into tokens, none of which is empty or contains whitespace."""

    def detokenize(self, tokens: Iterable[str]) -> str:
        """Join `tokens` into text."""
        return " ".join(tokens)

    def list_subwords(self) -> list[str]:
        """Return the tokens that the vocabulary needs even if the training split lacks them."""
        return []

    @classmethod
    def compute_fingerprints(cls) -> dict[str, str]:
        """Hash the library data that the tokens depend on, by package name."""
        return {}


TOKENIZERS: Registry[type[Tokenizer]] = Registry("tokenizer", "fairseq_stroke.tokenizers")
"""The tokenizer classes, by the name that `--source-segmentation` and bundles use."""


def list_tokenizer_names(side: Side) -> list[str]:
    """Return the sorted names of the tokenizers that suit `side`."""
    return [name for name, tokenizer_class in TOKENIZERS.items() if side in tokenizer_class.sides]
