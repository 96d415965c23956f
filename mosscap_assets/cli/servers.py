"""The commands that serve a page: review and ui."""

from typing import Annotated

import typer

from mosscap_assets.cli.options import DEFAULT_PROJECT, FolderOption, confirm_upgrade


def review(
    folder: FolderOption = DEFAULT_PROJECT,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 8765,
) -> None:
    """Listen to sentences, see why they got their captions, and correct them."""
    import logging

    import waitress

    from mosscap_assets.project import Project
    from mosscap_assets.review.app import create_app
    from mosscap_assets.stages.graph import GRAPH
    from mosscap_resources.system.loopback import HOST, require_free_port

    GRAPH.set_up(Project.open_existing(folder), confirm_upgrade)
    require_free_port(port)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = create_app(folder)
    print("Reading the results...", flush=True)
    app.config["STATE"].snapshot()
    server = waitress.create_server(app, host=HOST, port=port)
    print(f"Review at http://{HOST}:{port}/. Ctrl-C stops it.", flush=True)
    server.run()


def ui(
    folder: FolderOption = DEFAULT_PROJECT,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
) -> None:
    """Start Dagster's UI and daemon for a project."""
    from mosscap_assets.cli.dagster_dev import serve
    from mosscap_assets.project import Project

    raise typer.Exit(serve(Project.open_existing(folder), port))
