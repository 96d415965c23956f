"""Times the review pages on a million sentences.

    python -m benchmarks.speed.review_pages DATA

The store is that of scale.py, with 1,000 corrections and 5,000 sentences heard. Its files hold no audio, so
the sentence page draws no waveform. Each page is asked for three times, and the slowest answer is given.
"""

import re
import time
from pathlib import Path

import tomlkit

from benchmarks.running import command_line, query, timed
from benchmarks.speed.scale import build
from mosscap_assets.corrections.review_log import REVIEW_LOG, ReviewRecord, append_record
from mosscap_assets.review.app import create_app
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
    "/label?class=sad&class=angry",
    "/corrections",
    "/run",
)


def reviewed(folder: Path) -> list[tuple[str, str]]:
    rows = query(folder, "SELECT sentence_id, text FROM captions ORDER BY md5(sentence_id) LIMIT 5000")
    sentences = [(row["sentence_id"], row["text"]) for row in rows]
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
    client, state = app.test_client(), app.config["STATE"]
    first = timed(state.snapshot)
    print(f"Reading the results, once after each run: {first.seconds:.1f} s, {first.cpu_seconds:.1f} CPU s")
    print(f"Reading the Label page's sample, likewise: {timed(state.sample).cpu_seconds:.1f} CPU s")
    while not state.pending():
        time.sleep(0.1)

    def report(name, answers):
        assert all(answer.output.status_code < 400 for answer in answers), name
        wall, cpu = max(each.seconds for each in answers), max(each.cpu_seconds for each in answers)
        print(f"{name:<52} {wall:.2f} s, {cpu:.2f} CPU s (bar 1 s)")

    for page in PAGES:
        paths = [page.format(id=sentences[-turn][0], turn=turn) for turn in (1, 2, 4)]
        report(page, [timed(client.get, path) for path in paths])
    form = {"token": app.config["TOKEN"], "text": "Other words."}
    saves = [
        timed(client.post, f"/sentences/{name}/correct", data=form | {"was": digest(was)})
        for name, was in sentences[-3:]
    ]
    report("Saving a correction", saves)
    report("Find, while its effect is worked out", [timed(client.get, "/sentences") for _ in range(3)])
    print(re.search(r'id="total">(.+?)<', client.get("/sentences").text)[1])


if __name__ == "__main__":
    with command_line(__doc__) as arguments:
        main(arguments.data, arguments.scratch / "million")
