"""The commands, their flags and their help."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand, TyperGroup

from briskmlp import __version__
from briskmlp.training.settings import DECLARED


class PlainSwitches:
    """Typer's help would show `<bool>` beside a switch, as if it took a value."""

    def get_params(self, ctx: Any) -> list[Any]:
        params = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            if getattr(param, "is_flag", False):
                param.metavar = ""
        return params


class Command(PlainSwitches, TyperCommand): ...


class Group(PlainSwitches, TyperGroup): ...


app = typer.Typer(
    cls=Group,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

DATA = (
    "A table (CSV, TSV, text, Excel, Parquet, .npy), FANN data, a folder of IDX files, a folder "
    "with a subfolder of pictures for each class, or a name: digits, mnist, fashion-mnist, "
    "kmnist, emnist-letters and so on. Several are joined."
)


def table(text: str, *names: str, metavar: str = "COLUMN") -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Tables")


def with_setting_flags(command: Any) -> Any:
    """In place of the command's `**flags`, Typer sees a flag for each setting that declares one."""
    panel, signature = "Settings (each is chosen for you if left out)", inspect.signature(command)
    metavars = {int: "N", float: "NUMBER", str: "TEXT"}
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=Option(
                None, help=about["help"], metavar=metavars[about["flag"]], rich_help_panel=panel
            ),
            annotation=about["flag"] | None,
        )
        for name, about in DECLARED.items()
        if about["flag"]
    ]
    *own, _ = signature.parameters.values()
    command.__signature__ = signature.replace(parameters=[*own, *flags])
    return command


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="Ours, a FANN .net or a Gson file.")]
Data = Annotated[list[str], Argument(metavar="DATA", help=DATA)]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page of plots.")]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Threshold = Annotated[
    float | None,
    Option(metavar="NUMBER", help="Flag the model's positive class from this probability instead."),
]
Target = Annotated[
    list[str] | None, table("The column to predict, by name or position from 1. Several: a,b.")
]
Kind = Annotated[
    list[str] | None,
    table("Overrule a guess: number, date, category or text.", metavar="COLUMN=KIND"),
]
Charset = Annotated[
    str | None, table("Of a text file, such as cp1251, gbk or cp932.", metavar="NAME")
]
Sheet = Annotated[str | None, table("Of a workbook, by name or position from 1.", metavar="NAME")]
Header = Annotated[bool | None, table("Overrule the guess at a header.", "--header/--no-header")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"briskmlp {__version__}")
        raise typer.Exit


VERSION = Option("--version", callback=_show_version, is_eager=True, help="Show the version.")


@app.callback()
def root(version: Annotated[bool, VERSION] = False) -> None:
    """Small neural networks for tables and handwriting, trained in seconds on a CPU."""


@app.command(cls=Command)
@with_setting_flags
def train(
    context: typer.Context,
    data: Data,
    output_file: Annotated[
        Path | None,
        Option("-o", "--output", metavar="MODEL", help="By default a new file, named after DATA."),
    ] = None,
    test: Annotated[str | None, Option(metavar="DATA", help="Score the model on this too.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings. Flags win.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Finish an interrupted run, or train the model further.")
    ] = False,
    report: Report = None,
    as_json: Json = False,
    target: Target = None,
    task: Annotated[str | None, table("classification or regression.", metavar="NAME")] = None,
    drop: Annotated[list[str] | None, table("Columns to leave out, such as id,name.")] = None,
    kind: Kind = None,
    # These three are lists only so that a second use is refused, and does not replace the first.
    group: Annotated[list[str] | None, table("Hold out whole groups of this column.")] = None,
    time: Annotated[list[str] | None, table("Hold out the latest rows, by this column.")] = None,
    weight: Annotated[list[str] | None, table("A column of how much each row counts.")] = None,
    header: Header = None,
    charset: Charset = None,
    sheet: Sheet = None,
    **flags: Any,
) -> None:
    """Train a model, score it on held-out data, and save it."""
    from . import settings
    from .commands import training

    # The flags for tables and settings reach `combine` by name, through the context.
    chosen, choices = settings.combine(context.params, config)
    training.train(data, chosen, choices, output_file, test, resume, report, as_json, context.obj)


@app.command(cls=Command)
def evaluate(
    context: typer.Context,
    model: ModelFile,
    data: Data,
    report: Report = None,
    as_json: Json = False,
    target: Target = None,
    kind: Kind = None,
    header: Header = None,
    charset: Charset = None,
    sheet: Sheet = None,
    threshold: Threshold = None,
) -> None:
    """Score a model on data with known answers. For a data set, that is its test images."""
    from . import settings
    from .commands import evaluation

    evaluation.evaluate(model, data, settings.choices(context.params), report, as_json, threshold)


@app.command(cls=Command)
def predict(
    context: typer.Context,
    model: ModelFile,
    inputs: Annotated[list[str], Argument(metavar="INPUT", help="Tables, or pictures.")],
    output_file: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE.csv", help="By default, print it.")
    ] = None,
    carry: Annotated[list[str] | None, table("Columns to copy, such as id,name.", "--id")] = None,
    header: Header = None,
    charset: Charset = None,
    sheet: Sheet = None,
    coverage: Annotated[
        float, Option(metavar="SHARE", help="Of the interval round a number.")
    ] = 0.9,
    explain: Annotated[bool, table("Add each column's share in each answer.", "--explain")] = False,
    threshold: Threshold = None,
) -> None:
    """Write a CSV row for each row or picture: the prediction, and probabilities or an interval."""
    from . import settings
    from .commands import prediction

    choices = settings.choices(context.params)
    prediction.predict(
        model, inputs, output_file, carry or [], choices, coverage, explain, threshold
    )


@app.command(cls=Command)
def draw(
    model: Annotated[Path | None, Argument(help="By default, one trained on `digits`.")] = None,
    port: Annotated[int, Option(metavar="N", help="0 is any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    drawings: Annotated[Path, Option(metavar="FOLDER", help="Where corrected drawings go.")] = Path(
        "drawings"
    ),
) -> None:
    """Draw a character in the browser, and see it recognised."""
    from .commands import drawing

    drawing.draw(model, port, browser, drawings)


@app.command(cls=Command)
def export(
    model: ModelFile,
    file: Annotated[Path, Argument(help="Ending in .onnx, .h (C99), .json or .safetensors.")],
    prefix: Annotated[
        str | None, Option(metavar="NAME", help="Starts each name in a C header.")
    ] = None,
    threshold: Threshold = None,
) -> None:
    """Write a model in another format."""
    from briskmlp.formats import exporting, loading

    if threshold is None:
        trained = loading.load(model)  # a bare network stays one
    else:
        trained = loading.load_model(model)
        trained.threshold = threshold
    print(exporting.export(trained, file, prefix=prefix))


@app.command(cls=Command)
def info(model: ModelFile, as_json: Json = False) -> None:
    """Show what a model takes, what it gives, and how it was trained."""
    from .commands import description

    description.info(model, as_json)
