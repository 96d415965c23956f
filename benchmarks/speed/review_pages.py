"""Times the review pages on a million sentences.

Usage: python benchmarks/review_pages.py DATA [SCRATCH]

The store is that of scale.py, with 1,000 corrections and 5,000 sentences heard. Its files hold no audio, so
the sentence page draws no waveform. Each page is asked for three times, and the slowest answer is given.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import tomlkit

from benchmarks.speed.scale import build
from mosscap_assets.corrections.review_log import REVIEW_LOG, ReviewRecord, append_record
from mosscap_assets.review.app import create_app
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.system.hashing import digest

PAGES = (
    "/",
    "/sentences",
    "/sentences?page=19000",
    "/sentences?words=reader&heard=no",
    "/sentences?phrase=very+fast&written=some",
    "/sentences?emotion=Anger&decision=full&sort=AROU",
    "/sentences?sort=pace&order=lowest&page=9000",
    "/sentences/{id}",
    "/sentences/{id}/form",
    "/sentences/{id}/row",
    "/audit?seed={turn}",
    "/audit/result",
    "/try?captions.top_k={turn}",
    "/corrections",
    "/run",
)


def timed(action, *arguments, **options):
    """Wall seconds, and the CPU seconds of all threads, which a busy machine does not stretch."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = action(*arguments, **options)
    return time.perf_counter() - wall, time.process_time() - cpu, result


def reviewed(folder: Path) -> list[tuple[str, str]]:
    with GRAPH.connect(folder) as connection:
        sentences = connection.sql(
            "SELECT sentence_id, text FROM captions ORDER BY md5(sentence_id) LIMIT 5000"
        ).fetchall()
    entries = [{"sentence_id": name, "was": text, "caption": ["sad"]} for name, text in sentences[:1000]]
    (folder / "corrections.toml").write_text(tomlkit.dumps({"correction": entries}), "utf-8")
    (folder / REVIEW_LOG).unlink(missing_ok=True)
    for name, _ in sentences:
        append_record(folder / REVIEW_LOG, ReviewRecord(sentence_id=name))
    return sentences


def main(data: Path, folder: Path) -> None:
    if not folder.exists():
        build(data, folder, 10_000, 100)
    sentences, app = reviewed(folder), create_app(folder)
    client, desk = app.test_client(), app.config["STATE"]
    print("Reading the results, once after each run: {:.1f} s, {:.1f} CPU s".format(*timed(desk.snapshot)))
    while not desk.pending():
        time.sleep(0.1)

    def report(name, answers):
        assert all(response.status_code < 400 for *_, response in answers), name
        wall, cpu = (max(answer[column] for answer in answers) for column in (0, 1))
        print(f"{name:<52} {wall:.2f} s, {cpu:.2f} CPU s (bar 1 s)")

    for page in PAGES:
        report(
            page, [timed(client.get, page.format(id=sentences[-turn][0], turn=turn)) for turn in (1, 2, 4)]
        )
    form = {"token": app.config["TOKEN"], "text": "Other words."}
    saves = [
        timed(client.post, f"/sentences/{name}/correct", data=form | {"was": digest(was)})
        for name, was in sentences[-3:]
    ]
    report("Saving a correction", saves)
    report("Find, while its effect is worked out", [timed(client.get, "/sentences") for _ in range(3)])
    print(re.search(r'id="total">(.+?)<', client.get("/sentences").text)[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else temporary) / "million")
