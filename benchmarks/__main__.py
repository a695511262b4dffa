"""Runs the benchmarks and prints their figures."""

import json
import pkgutil
from collections.abc import Mapping
from importlib import import_module

import click

import benchmarks
from repository.errors import Error

NAMES = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if not module.ispkg]
NAMES.remove("__main__")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--json", "as_json", is_flag=True, help="End with the figures as one line of JSON.")
def main(names: tuple[str, ...], as_json: bool) -> None:
    """Run the named benchmarks, or all the usual ones."""
    results, failed = {}, []
    for name in names or NAMES:
        module = import_module(f"benchmarks.{name}")
        if not (names or getattr(module, "BY_DEFAULT", True)):
            continue
        click.secho(f"{name}: {(module.__doc__ or '').splitlines()[0]}", bold=True)
        try:
            results[name] = module.measure()
        except Error as error:
            click.echo(f"  not measured: {error}\n", err=True)
            failed.append(name)
        else:
            _print_table(results[name])
    if as_json and results:
        click.echo(json.dumps(results[names[0]] if len(names) == 1 else results))
    if failed:
        raise click.ClickException(f"could not measure {', '.join(failed)}")


def _print_table(figures: Mapping[str, object]) -> None:
    width = max(map(len, figures))
    for name, value in figures.items():
        click.echo(f"  {name:{width}}  {_readable(value):>14}")
    click.echo()


def _readable(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)


if __name__ == "__main__":
    main()
