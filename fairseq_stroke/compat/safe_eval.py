"""Keeping a checkpoint's settings from running code.

fairseq calls `eval` on options such as fconv's `encoder_layers`, "[(512, 3)] * 20". A checkpoint
stores those options, so torch's `weights_only` loader alone does not make it safe.
"""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from fairseq_stroke.errors import InputError

_ALLOWED_NODES = (
    *(ast.Expression, ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Load),
    *(ast.BinOp, ast.Add, ast.Mult, ast.UnaryOp, ast.USub),
)


def install_restricted_eval(origin: str) -> list[dict[str, Any]]:
    """Let fairseq's modules evaluate only literals, sums and products.

    Args:
        origin: Names the source of the settings in the error message.

    Returns:
        The namespaces of the modules that this call restricted.
    """
    namespaces = [
        vars(module)
        for name, module in list(sys.modules.items())
        if name.startswith("fairseq.") and module is not None and "eval" not in vars(module)
    ]
    for namespace in namespaces:
        namespace["eval"] = partial(_evaluate_literal, origin)
    return namespaces


@contextmanager
def restrict_eval(origin: str) -> Iterator[None]:
    """Apply `install_restricted_eval` with `origin`, only for the duration of the block."""
    namespaces = install_restricted_eval(origin)
    try:
        yield
    finally:
        for namespace in namespaces:
            namespace.pop("eval", None)  # fairseq imports some modules under two names.


def _evaluate_literal(origin: str, source: str) -> Any:
    try:
        tree = ast.parse(source.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        tree = None
    if tree is None or not all(isinstance(node, _ALLOWED_NODES) for node in ast.walk(tree)):
        raise InputError(
            f"{origin} has the setting {source[:80]!r}, which is not a literal, and evaluating it "
            "could run code. Use a checkpoint that fairseq-train wrote."
        )
    return eval(compile(tree, origin, "eval"), {"__builtins__": {}})
