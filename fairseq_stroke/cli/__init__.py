"""The fairseq-stroke command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from fairseq_stroke import __version__
from fairseq_stroke.errors import InputError

_COMMANDS = ("prepare", "translate", "score", "compare", "strokes")
_SIGINT_EXIT_STATUS = 130


def build_parser(command: str | None = None) -> argparse.ArgumentParser:
    """Build the argument parser.

    Args:
        command: The only subcommand to import and to add arguments for, since arguments can
            load registries. With None, the parser lists all subcommands without their arguments.
    """
    parser = argparse.ArgumentParser(
        prog="fairseq-stroke", description="Translation that sees how Chinese words are written."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in [command] if command else _COMMANDS:
        module = import_module(f"{__name__}.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        subparser.set_defaults(run=module.run)
        if command:
            module.add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    """Run the subcommand that `argv` names; the default is `sys.argv[1:]`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    logging.getLogger("fairseq_stroke").setLevel(logging.INFO)
    argv = sys.argv[1:] if argv is None else argv
    command = next((argument for argument in argv if argument in _COMMANDS), None)
    if argv and argv[0] in ("-h", "--help"):
        command = None
    try:
        args = build_parser(command).parse_args(argv)
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader closed the pipe. Redirect stdout, so that the flush at exit cannot fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(_SIGINT_EXIT_STATUS)
