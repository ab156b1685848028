"""The `sciforest` command: options and printing. `sciforest.jobs` does the work.

A command's module imports its job, and with it NumPy, only once it runs, so that
`--help` and mistyped options answer at once.
"""

import atexit
import gc
import io
import signal
import sys
import warnings
from typing import Any

import click

from sciforest.cli.compare import compare
from sciforest.cli.fit import fit
from sciforest.cli.models import export, teach
from sciforest.cli.score import score
from sciforest.cli.stream import stream
from sciforest.cli.terminal import on_stop, say
from sciforest.jobs.options import OptionError
from sciforest.jobs.wording import printable


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Spell out what its encoding lacks.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        """Show the errors that bad input causes as one message, without a traceback."""
        # Collecting among scikit-learn's objects, on import and at exit, is a sixth of a short run.
        thresholds = gc.get_threshold()
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            # Being stopped ends like Ctrl-C, which removes scratch copies of the user's data.
            with on_stop(signal.default_int_handler), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it.
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(printable(message)) from error
        except OptionError as error:
            name = str(ctx.invoked_subcommand)
            usage = click.Context(self.commands[name], ctx, name)
            raise click.UsageError(str(error), usage) from error
        except ValueError as error:
            lines = str(error).splitlines()
            raise click.ClickException("\n".join(map(printable, lines))) from error
        finally:
            gc.set_threshold(*thresholds)


@click.group(
    cls=_Commands,
    commands=[compare, export, fit, score, stream, teach],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="sciforest")
def main() -> None:
    """Find the anomalous rows of a table, and the reason for each.

    \b
    sciforest score --dataset wdbc
    sciforest score readings.csv --output scored.csv
    sciforest fit today.csv --model model.npz
    sciforest score tomorrow.csv --model model.npz
    sciforest stream readings.csv --checkpoint state.npz
    sciforest compare labelled.csv --label attack
    """
