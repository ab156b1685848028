"""`python -m paper_repro [PAPER] [--quick]`."""

import pkgutil
from importlib import import_module
from pathlib import Path

import click

from paper_repro.context import Context
from paper_repro.tables import ROOT


def papers() -> list[str]:
    """Every package in this folder is a paper."""
    return sorted(module.name for module in pkgutil.iter_modules([str(ROOT)]) if module.ispkg)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument(
    "paper", nargs=-1, metavar="[PAPER]...", type=click.Choice(papers(), case_sensitive=False)
)
@click.option("--quick", is_flag=True, help="A small run that leaves the committed tables alone.")
@click.option("--jobs", type=click.IntRange(1), default=1, show_default=True, help="Cores to use.")
@click.option("--fresh", is_flag=True, help="Discard earlier work instead of resuming.")
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    default=ROOT / "work",
    help="Folder for work files.  [default: paper_repro/work]",
)
def main(paper: tuple[str, ...], quick: bool, jobs: int, fresh: bool, work: Path) -> None:
    """Reproduce a paper's tables, or every paper's. A stopped run resumes."""
    unfinished = []
    for name in paper or papers():
        context = Context(name, quick, jobs, work)
        try:
            context.execute(import_module(f"paper_repro.{name}").run, fresh)
        except OSError as error:  # Absent data for one paper need not stop the others.
            click.echo(f"{name} cannot run: {error}", err=True)
            unfinished.append(name)
        else:
            click.echo(f"{name}: wrote the tables in {context.results}")
    if unfinished:
        raise click.ClickException(f"not reproduced: {', '.join(unfinished)}")


if __name__ == "__main__":
    main()
