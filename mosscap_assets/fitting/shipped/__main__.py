"""Rebuilds the weights and norms that mosscap ships. New weights make every project redo their stages."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mosscap_assets.captioning.speakers.profile import NORMS_FILE
from mosscap_assets.fitting.shipped.bursts import build_burst_heads
from mosscap_assets.fitting.shipped.embedding import build_embedding
from mosscap_assets.fitting.shipped.heads import build_heads
from mosscap_assets.fitting.shipped.music import build_music_head
from mosscap_assets.fitting.shipped.norms import build_norms
from mosscap_assets.fitting.shipped.projection import build_projection
from mosscap_resources.diarization.embedding import PROJECTION_FILE
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.probe.burst_head import BURST_HEADS
from mosscap_resources.scorers.probe.embedding import EMBEDDING_FILE
from mosscap_resources.scorers.probe.music_head import MUSIC_HEAD
from mosscap_resources.scorers.probe.scorer import SHIPPED_HEADS


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument("data", type=Path, help="The data folder that benchmarks/RESULTS.md describes.")
    parser.add_argument("parts", nargs="*", help="norms, projection, bursts, music or heads. Default: all.")
    parser.add_argument("--out", type=Path, help="Write to this folder, and leave the shipped files alone.")
    parser.add_argument("--cache", type=Path, default="build/fit-cache", help="Where features are kept.")
    options = parser.parse_intermixed_args(arguments)
    parts: dict[str, tuple[Path, Callable[[Path, Path], None]]] = {
        "norms": (NORMS_FILE, build_norms),
        "projection": (PROJECTION_FILE, build_projection),
        "bursts": (BURST_HEADS, partial(build_burst_heads, cache=options.cache)),
        "music": (MUSIC_HEAD, build_music_head),
        "embedding": (EMBEDDING_FILE, partial(build_embedding, cache=options.cache)),
        "heads": (SHIPPED_HEADS, partial(build_heads, cache=options.cache)),
    }
    if unknown := [name for name in options.parts if name not in parts]:
        parser.error(f"{', '.join(unknown)}: the parts are {', '.join(parts)}")
    for shipped, build in (parts[name] for name in options.parts or parts):
        out = (options.out or shipped.parent) / shipped.name
        before = shipped.exists() and shipped.read_bytes()
        out.parent.mkdir(parents=True, exist_ok=True)
        build(options.data, out)
        print(f"{out} {'is the same as' if out.read_bytes() == before else 'differs from'} the shipped file.")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (MosscapError, OSError) as error:
        sys.exit(str(error))
