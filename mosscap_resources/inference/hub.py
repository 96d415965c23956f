"""Model files, from the Hugging Face Hub's cache or a local folder."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from mosscap_resources.errors import MosscapError
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.progress import print_message, progress_bar

SERVER_ERROR_WAIT_S = 3


def fetch(model: str, files: Sequence[str], revision: str | None = None) -> Path:
    """A folder that holds `files`. Nothing touches the network once they are cached."""
    if is_local(model):
        return _checked_folder(Path(model).expanduser(), files)
    try:
        first, *_ = cached_files(model, files, revision) or _download(model, files, revision)
    except ValueError as error:
        raise MosscapError(f"The model {model!r} is neither a folder nor a Hub name: {error}") from error
    return first.parents[len(Path(files[0]).parts) - 1]


def is_local(model: str) -> bool:
    return model.startswith((".", "~")) or Path(model).is_absolute() or Path(model).exists()


def model_identity(model: str, revision: str | None = None) -> str:
    """A key that follows a local model's files by size and time, without reading them."""
    if not is_local(model):
        return digest(model, revision)
    path = Path(model).expanduser()
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    stats = {file.name: file.stat() for file in files if file.is_file() and not file.name.startswith(".")}
    return digest([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()])


def _checked_folder(folder: Path, files: Sequence[str]) -> Path:
    if not folder.is_dir():
        raise MosscapError(f"The model folder {folder} does not exist.")
    missing = [name for name in files if not (folder / name).is_file()]
    if missing:
        raise MosscapError(f"The model folder {folder} lacks {', '.join(missing)}.")
    return folder


def cached_files(model: str, files: Sequence[str], revision: str | None) -> list[Path] | None:
    """Their paths in the Hub's cache, or None unless all of them are there."""
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(model, name, revision=revision) for name in files)
    paths = [Path(path) for path in found if isinstance(path, str)]
    return paths if len(paths) == len(files) else None


def _download(model: str, files: Sequence[str], revision: str | None) -> list[Path]:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HFValidationError

    _resume_after_server_errors()
    name = files[0]
    try:
        size = 0
        for name in files:
            plan = hf_hub_download(model, name, revision=revision, dry_run=True)
            size += (plan.file_size or 0) if plan.will_download else 0
        print_message(f"Downloading {model} ({size / 1e6:,.0f} MB), once.")
        paths = []
        with progress_bar(""):  # the Hub's client draws its own
            for name in files:
                paths.append(Path(hf_hub_download(model, name, revision=revision)))
    except HFValidationError:
        raise
    except Exception as error:  # The Hub client lets its HTTP library's own errors through.
        cause = " ".join(str(error.__cause__ or error).split())
        raise MosscapError(
            f"Cannot download {name} of {model}: {cause[:300]} "
            "Check the name, the network and the free disk space; a gated model needs HF_TOKEN."
        ) from error
    return paths


@cache
def _resume_after_server_errors() -> None:
    """The Hub's client resumes a file after a broken connection, but drops it at a 503. Make them alike."""
    import httpx2
    from huggingface_hub import get_session, set_client_factory

    def as_broken_connection(response: httpx2.Response) -> None:
        request = response.request
        if response.is_server_error and request.method == "GET" and not request.url.path.startswith("/api/"):
            time.sleep(SERVER_ERROR_WAIT_S)
            raise httpx2.ReadError(f"the server answered {response.status_code} {response.reason_phrase}.")

    hooks = {**get_session().event_hooks, "response": [as_broken_connection]}
    set_client_factory(lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, timeout=None))
