"""The entry point, and the one place where errors become messages and exit codes."""

import gc
import os
import shutil
import sys
import traceback
from contextlib import suppress
from typing import Annotated, Any, TextIO

import typer

from bot.cli import action, demo, dismiss, evaluation, fix, loop, review, run, server, setup, workflow
from bot.errors import Interrupted, UsageError

app = typer.Typer(
    help="Reviews a change, verifies each finding, and accounts for every file.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(review.review)
app.command()(fix.fix)
app.command()(dismiss.dismiss)
app.command()(demo.demo)
app.command()(setup.init)
app.command()(setup.doctor)
app.command()(action.action)
app.command()(server.serve)
app.command()(server.worker)
app.add_typer(workflow.app, name="workflow")
app.add_typer(run.app, name="run")
app.add_typer(loop.app, name="loop")
app.add_typer(evaluation.app, name="eval")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"dagflow {version('dagflow-bot')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    if not shutil.which("git"):
        raise UsageError("git is not installed, or not on PATH. Install git 2.38 or newer.")


def main() -> None:
    # Importing makes millions of objects that all stay. By default the collector would scan them again and again.
    gc.set_threshold(500_000, 50, 100)
    if not (sys.stdout and sys.stderr):
        os._exit(2)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.stdout, sys.stderr = _Stream(sys.stdout), _Stream(sys.stderr)
    code = execute(sys.argv[1:])
    # Everything is saved by now. Taking the interpreter apart would only add a quarter of a second.
    os._exit(code)


class _Stream:
    """Ends the process if it cannot be written to: a lost report must look neither passed nor blocked."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            written = self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            os._exit(141)
        except OSError as error:
            with suppress(OSError):
                os.write(2, f"Cannot write the output: {error.strerror}.\n".encode())
            os._exit(2)
        return written


def execute(arguments: list[str]) -> int:
    """Runs one command line, and gives its exit code."""
    try:
        app(arguments, prog_name="dagflow")
    except SystemExit as done:
        return done.code if isinstance(done.code, int) else 0
    except UsageError as error:
        _complain(str(error))
        return 2
    except Interrupted as interrupted:
        _complain(str(interrupted))
        return 130
    except Exception:  # noqa: BLE001 - Python's own exit code would say "blocked".
        _complain(f"{traceback.format_exc()}This is a bug in dagflow. The work did not finish.")
        return 3
    return 0


def _complain(message: str) -> None:
    from bot.review.render.escaping import printable

    print(printable(message), file=sys.stderr)
