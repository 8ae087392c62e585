"""The entry point, and the one place where errors become messages and exit codes."""

import gc
import os
import shutil
import sys
import traceback
from typing import Annotated

import typer

from bot.cli import demo, review, run, workflow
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
app.command()(demo.demo)
app.add_typer(workflow.app, name="workflow")
app.add_typer(run.app, name="run")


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
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = execute(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # Everything is saved by now. Taking the interpreter apart would only add a quarter of a second.
        os._exit(code)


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
