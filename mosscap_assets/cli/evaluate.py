"""The commands under `mosscap evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli.options import DEFAULT_PROJECT, FolderOption, confirm_upgrade
from mosscap_resources.errors import MosscapError
from mosscap_resources.text.formatting import counted

app = typer.Typer(help="Measure whether a trained model obeys its directions.", no_args_is_help=True)


@app.command()
def prompts(
    folder: FolderOption = DEFAULT_PROJECT,
    concepts: Annotated[
        str,
        typer.Option(
            metavar="A,B", help="Such as pace,pitch+,Anger. By default, the 24 commonest in the export."
        ),
    ] = "",
    out: Annotated[
        Path | None, typer.Option(help="By default, evaluations/prompts.jsonl in the project.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives other sentences and synonyms.")] = 0,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="AUDIO",
            help="One voice for all prompts, as a path on the server. This makes small effects easier to "
            "see, and leaves out the tests of gender and voice pitch.",
        ),
    ] = None,
) -> None:
    """Write minimal pairs: prompts that differ in one direction.

    There are 200 to 600 short prompts, in the project's notation, lexicon and languages. Each concept gets
    ten pairs. Measures and emotions are also requested at other intensities, and measures on the middle one
    of three sentences. Pauses, length, bursts, and the instruction's gender and pitch are always tested. In
    the script notation, a pace also changes the stated duration, which would otherwise contradict it.
    """
    from mosscap_assets.evaluation.prompts import PROMPTS_FILE, as_lines
    from mosscap_assets.evaluation.suite import write_suite
    from mosscap_assets.project import Project
    from mosscap_assets.stages.graph import GRAPH
    from mosscap_resources.system.files import write_text

    project = Project.open_existing(folder)
    out = out or project.evaluations_folder / PROMPTS_FILE
    if out.is_file() and out.stat().st_size and b'"chance":[' not in out.read_bytes():
        raise MosscapError(f"{out} exists and is not a suite of prompts. Choose another --out.")
    with GRAPH.connect(folder) as connection:
        asked = [name.strip() for name in concepts.split(",") if name.strip()]
        suite = write_suite(project, connection, asked, seed, reference)
    write_text(out, as_lines(suite))
    tested = {prompt.test.concept for prompt in suite if prompt.test}
    print(f"Wrote {counted(len(suite), 'prompt')} for {counted(len(tested), 'concept')} to {out}")


@app.command()
def run(
    name: Annotated[str, typer.Option(help="What to call this evaluation, such as base or tuned.")],
    folder: FolderOption = DEFAULT_PROJECT,
    prompts: Annotated[
        Path | None,
        typer.Option(
            help="JSON lines with id, text, language and optionally instruction. Prompts without a pair "
            "are only checked for their words. By default, those that `evaluate prompts` wrote."
        ),
    ] = None,
    server: Annotated[str | None, typer.Option(metavar="URL", help="A server with /v1/audio/speech.")] = None,
    audio: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A folder with a file for each prompt, named by its id."),
    ] = None,
    parallel: Annotated[int, typer.Option(min=1, max=256, help="The number of requests at a time.")] = 4,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds that one request may take.")] = 120,
    request: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Add to every request, such as temperature=0.8. Repeatable."),
    ] = None,
) -> None:
    """Get audio for each prompt, measure it, and report.

    The audio is kept in evaluations/NAME/, so the same command resumes after a stop. Use a new name for each
    checkpoint. Requests go only to --server: proxies and redirects are not followed. A request that fails
    temporarily is tried three more times.
    """
    from mosscap_assets.evaluation import report as reporting
    from mosscap_assets.evaluation.run import evaluate
    from mosscap_assets.evaluation.takes import SpeechServer
    from mosscap_assets.orchestration.reports import observe_report
    from mosscap_assets.project import Project
    from mosscap_assets.stages.graph import GRAPH
    from mosscap_resources.config.settings_file import typed_value

    if any("=" not in field for field in request or ()):
        raise MosscapError("--request takes KEY=VALUE, such as temperature=0.8.")
    fields = {
        key: typed_value(None, value) for key, _, value in (each.partition("=") for each in request or ())
    }
    source = SpeechServer(server, parallel, timeout, fields) if server else audio
    if not source or (server and audio):
        raise MosscapError("Give either --server URL or --audio FOLDER.")
    GRAPH.set_up(project := Project.open_existing(folder), confirm_upgrade)
    evaluate(project, name, prompts, source)
    observe_report(project, reporting.ASSET, partial(reporting.dagster_summary, project.store))
    print(*reporting.report_lines(project.store, [name]), sep="\n")


@app.command()
def report(
    names: Annotated[list[str], typer.Argument(help="One evaluation, or several to compare.")],
    folder: FolderOption = DEFAULT_PROJECT,
) -> None:
    """Print the results of evaluations side by side."""
    from mosscap_assets.evaluation.report import report_lines
    from mosscap_assets.project import Project
    from mosscap_assets.stages.graph import GRAPH

    print(*report_lines(GRAPH.readable(Project.open_existing(folder)).store, names), sep="\n")
