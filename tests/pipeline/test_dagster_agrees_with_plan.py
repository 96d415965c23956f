"""The `up_to_date` checks say exactly what `mosscap plan` says, no other asset is marked, and all that the
history shows has run. A real webserver is the judge. MOSSCAP_SEEDS=0,1,2 tries more sequences."""

import os
import random
import subprocess
import sys
from contextlib import suppress

import dagster as dg
import pytest

from mosscap_assets.engine.plan import plan
from mosscap_assets.orchestration import staleness
from mosscap_assets.orchestration.instance import dagster_home, open_instance
from mosscap_assets.project import PROJECT_VARIABLE, Project
from mosscap_assets.settings import settings_file
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from tests.pipeline.conftest import toys
from tests.pipeline.dagster_user import DagsterUser, Webserver, serving
from tests.pipeline.workbench import REPOSITORY, write_speech

pytestmark = pytest.mark.history

SEEDS = os.environ.get("MOSSCAP_SEEDS", "0").split(",")
LATER = [stage.name for stage in GRAPH.later]
SETTINGS = {
    "alignment.split_silence_s": (0.9, 1.4),
    "toy.warmth": (3, 5),
    "baseline.source": ("reference", "language", "corpus"),
    "gate.mode": ("soft", "median"),
    "captions.top_k": (1, 2),
    "augment.seed": (1, 2),
    "export.per_language": ("true", "false"),
    "compute.batch_seconds": (0, 50),
}


def is_warning(mark):
    return not mark.endswith(("STALE", "MISSING", "not filled"))


class Session:
    """A project, a webserver on it, and the sensor of the definitions that the webserver has loaded."""

    def __init__(self, bench, user, server):
        self.bench, self.user, self.server = bench, user, server
        self.loaded = user.definitions()
        self.random, self.touched = random.Random(0), {"export", "raw_audio", *LATER}

    def marks(self):
        self.user.look(self.loaded)
        assert self.server.is_evaluated()
        return self.server.marks()

    def reload(self):
        self.server.reload()
        self.loaded = self.user.definitions()

    def set(self, *settings):
        settings_file().save(self.bench.project, settings_file().parse(settings))

    def agree(self):
        """Returns the checks' warnings. Dagster's own marks may outlast the work, until a run clears them."""
        project, marked = Project.open(self.bench.project), self.marks()
        steps = plan(GRAPH, project, GRAPH.scan_inputs(project))
        warned = {name: own for name, marks in marked.items() if (own := {*filter(is_warning, marks)})}
        assert warned.keys() == {step.asset for step in steps} | ({"export"} if steps else set())
        for step in (step for step in steps if step.language or step.asset == "raw_audio"):
            assert any(
                f"{step.language}: " * bool(step.language) + step.why in text for text in warned[step.asset]
            )
        self.touched |= warned.keys()
        assert marked.keys() <= self.touched
        assert all(self.user.instance.get_run_by_id(each.run_id) for each in self.user.materializations())
        return warned

    def materialize_the_export(self):
        self.user.materialize(["export"])
        self.reload()
        assert self.marks() == {}
        self.touched = set()

    def backfill_what_is_marked(self):
        if "raw_audio" in (marked := self.agree()):
            self.user.materialize(["raw_audio"])
            marked = self.agree()
        for names in (LATER[:2], LATER[2:]):
            for language in self.user.instance.get_dynamic_partitions("language"):
                if chosen := [
                    name for name in names if any(f"{language}: " in text for text in marked.get(name, ()))
                ]:
                    self.user.materialize(chosen, language)
        if "export" in self.agree():
            self.user.materialize(["export"], tags={"dagster/backfill": "one"})

    # Each of these is one step of a random sequence.

    def add_a_file(self):
        path = self.bench.audio / self.random.choice(["en", "de"]) / f"{self.random.random()}.wav"
        write_speech(path, gain=self.random.uniform(0.5, 1))

    def remove_or_rename_a_file(self):
        path = self.random.choice(sorted((self.bench.audio / "en").iterdir())[1:] or [None])
        if path:
            path.unlink() if self.random.random() < 0.5 else path.rename(path.with_stem(f"{path.stem}x"))

    def touch_the_files(self):
        for path in self.bench.audio.rglob("*.*"):
            os.utime(path, (1, self.random.randrange(1000)))

    def change_a_setting(self):
        name = self.random.choice(sorted(SETTINGS))
        self.set(f"{name}={self.random.choice(SETTINGS[name])}")
        if name == "baseline.source":
            self.set("baseline.min_group_size=2")

    def edit_the_lexicon_or_undo_it(self):
        words = ['"flat, measured read"', '"plain, level read"']
        self.bench.edit(
            "lexicon.toml",
            *words[:: 1 if words[0] in (self.bench.project / "lexicon.toml").read_text() else -1],
        )

    def lose_a_file(self):
        folders = ("export", "store/parts", "store/current")
        found = (self.bench.project / self.random.choice(folders)).rglob("[!.]*.*")
        # Parts have random names, so they are taken in the order of their writing.
        order = {path: (path.parent, "parts" in path.parts and path.stat().st_mtime_ns) for path in found}
        path = self.random.choice(sorted(sorted(order), key=order.get))
        path.write_bytes(path.read_bytes()[:50]) if path.suffix == ".parquet" else path.unlink()

    def wipe_an_assets_history(self):
        names = ["raw_audio", *LATER, "export"]
        self.user.instance.wipe_assets([dg.AssetKey(names[first := self.random.randrange(len(names))])])
        self.touched |= {*names[first:]}

    def materialize_anything(self):
        first = self.random.randrange(len(LATER))
        language = self.random.choice(self.user.instance.get_dynamic_partitions("language"))
        self.touched |= {*LATER[first:], "export"}  # it may fail, or note a newer version
        with suppress(dg.Failure):  # what it needs may be out of date
            self.user.materialize(LATER[first : first + self.random.randint(1, 3)], language)

    def run_english_from_the_command_line(self):
        with suppress(MosscapError):  # a corpus baseline may need German too
            self.bench.mosscap("run", "--only=en")


@pytest.fixture(scope="module")
def session(finished, tmp_path_factory):
    """Shared, as a webserver is slow to start. Each test leaves the project up to date."""
    bench = finished.copy_to(tmp_path_factory.mktemp("session"))

    def start(port):
        line = [sys.executable, "-m", "dagster_webserver", "-h", "127.0.0.1", "-p", str(port)]
        return subprocess.Popen([*line, "--log-level=error"], cwd=REPOSITORY)

    with toys(), pytest.MonkeyPatch.context() as patch:
        project = Project.open(bench.project)
        patch.setattr(staleness, "REST_PER_SECOND_OF_PLANNING", 0)
        patch.setenv("DAGSTER_HOME", str(dagster_home(project)))
        patch.setenv(PROJECT_VARIABLE, str(project.folder))
        with serving(start) as address, open_instance(project) as instance:
            yield Session(bench, DagsterUser(bench, instance), Webserver(address))


def languages_marked(shown):
    """For English and German, the assets that are marked for it."""
    return [
        [name for name in LATER if any(f"{language}: " in text for text in shown.get(name, ()))]
        for language in ("en", "de")
    ]


def test_the_marks_fall_on_the_right_assets_and_languages(session):
    bench, user, worded = session.bench, session.user, ["captions", "training_prompts"]
    english = dg.AssetRecordsFilter(dg.AssetKey("alignments"), ["en"])
    history = user.instance.fetch_materializations(english, 9).records
    write_speech(bench.audio / "de" / "a.wav")
    user.materialize(["raw_audio"])
    assert languages_marked(session.agree()) == [[], LATER]
    user.materialize(LATER, "de")
    assert session.agree().keys() == {"export"} and not (bench.export / "train.de.jsonl").exists()
    user.materialize(["export"])
    assert session.marks() == {} and bench.rows("train.de.jsonl")
    assert user.instance.fetch_materializations(english, 9).records == history

    session.edit_the_lexicon_or_undo_it()
    assert "STALE" in session.marks()["export"]
    user.materialize(["export"], config={"ops": {"export": {"config": {"only": ["en"]}}}})
    assert languages_marked(session.agree()) == [[], worded]

    settings = (bench.project / "mosscap.toml").read_text()
    session.set("alignment.split_silence_s=1.4")
    assert languages_marked(session.agree()) == [LATER, LATER]
    bench.edit("mosscap.toml", "[gate]", "[gate")
    assert len(user.definitions().resolve_all_asset_keys()) == len(session.loaded.resolve_all_asset_keys())
    assert any("is not valid TOML" in text and "at line" in text for text in session.marks()["alignments"])
    with pytest.raises(dg.Failure, match="not valid TOML"):
        user.materialize(["raw_audio"])

    (bench.project / "mosscap.toml").write_text(settings)
    events = len(user.materializations())
    assert languages_marked(session.agree()) == [[], worded] and len(user.materializations()) == events
    session.materialize_the_export()


def test_a_language_that_a_backfill_leaves_out_reads_as_behind(session):
    session.materialize_the_export()
    write_speech(session.bench.audio / "en" / "more.wav", gain=0.4)
    write_speech(session.bench.audio / "de" / "more.wav", gain=0.3)
    for assets, language in ((["raw_audio"], None), (LATER, "de"), (["export"], None)):
        session.user.materialize(assets, language, tags={"dagster/backfill": "german"})
    marks = session.marks()
    assert all("en: STALE" in marks[name] for name in ("alignments", "captions", "training_prompts"))
    assert languages_marked(marks)[1] == []
    session.materialize_the_export()


@pytest.mark.parametrize("seed", SEEDS)
def test_after_any_edits(session, seed):
    session.materialize_the_export()
    session.random.seed(seed)
    steps = [
        session.add_a_file,
        session.remove_or_rename_a_file,
        session.touch_the_files,
        *[session.change_a_setting] * 3,
        session.edit_the_lexicon_or_undo_it,
        session.lose_a_file,
        session.wipe_an_assets_history,
        session.materialize_anything,
        session.run_english_from_the_command_line,
        session.reload,
    ]
    session.random.shuffle(steps)
    for half, finish in (
        (steps[::2], session.materialize_the_export),
        (steps[1::2], session.backfill_what_is_marked),
    ):
        for step in half:
            print(step.__name__)
            step()
            session.agree()
        finish()
        assert session.agree() == {}
    session.materialize_the_export()
