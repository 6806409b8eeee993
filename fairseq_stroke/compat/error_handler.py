"""Error messages in fairseq's commands, which catch no exception."""

import sys
from functools import cache
from types import TracebackType

from fairseq_stroke.errors import InputError


@cache
def install_error_handler() -> None:
    """Print an `InputError` without a traceback. Only a command may call this."""
    previous_hook = sys.excepthook

    def print_exception(
        error_type: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, InputError):
            print(f"error: {error}", file=sys.stderr)
        else:
            previous_hook(error_type, error, traceback)

    sys.excepthook = print_exception
