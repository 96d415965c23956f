import io
import re

import pytest
import soundfile

from mosscap_assets.corrections.editing import save_entry
from mosscap_assets.corrections.entries import Correction
from mosscap_assets.engine.last_run import record_run_state
from mosscap_assets.fitting.learning.sample import labels_of, read_sample
from mosscap_assets.project import Project
from mosscap_assets.review.app import create_app
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.system.hashing import digest
from tests.pipeline.review.conftest import catch_up
from tests.pipeline.workbench import write_speech

FERRY = "SELECT sentence_id, heard FROM sentences WHERE heard LIKE '%ferry%'"


def client_of(bench):
    return create_app(bench.project).test_client()


def correct(bench, **fields):
    client, [(sentence, heard)] = client_of(bench), bench.sql(FERRY)
    form = {"token": client.application.config["TOKEN"], "was": digest(heard), "text": heard, **fields}
    return client.post(f"/sentences/{sentence}/correct", data=form)


def found(client, url):
    return int(re.search(r'id="total">(\d+)', client.get(url).text)[1])


def test_every_bar_leads_to_as_many_sentences_as_it_shows(bench):
    correct(bench, drop="on")
    bench.edit("mosscap.toml", "min_z = 1.5", "min_z = 0")
    catch_up(bench)
    client = client_of(bench)
    overview = client.get("/").text.replace("&amp;", "&")
    bars = re.findall(r'class="bar" href="(/sentences[^"]+)".*?value="(\d+)"', overview, re.S)
    bins = re.findall(r'href="(/sentences\?sort=AROU&[^"]+)">\s*<title>[^:]+: (\d+)', overview)
    one_of_each_kind = {re.sub("=[^&]+", "", url): (url, count) for url, count in bars}
    assert len(one_of_each_kind) == 7 and bins
    for url, count in [*one_of_each_kind.values(), bins[0], bins[-1]]:
        assert found(client, url) == int(count), url


def test_filters_treat_what_is_typed_as_text(finished):
    client = client_of(finished)
    assert found(client, "/sentences?words=FERRY&language=en") == 1
    assert found(client, "/sentences?words=%25") == found(client, "/sentences?speaker=' OR 1=1 --") == 0
    assert client.get('/sentences?sort=AROU" --').status_code == 400


def test_changes_are_accepted_only_from_its_own_page(bench):
    client = client_of(bench)
    token = {"token": client.application.config["TOKEN"], "gate.mode": "off"}
    assert client.post("/try", data={"gate.mode": "off"}).status_code == 403
    assert client.post("/try", data=token, headers={"Origin": "http://elsewhere.example"}).status_code == 403
    assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
    assert 'mode = "delivery"' in (bench.project / "mosscap.toml").read_text()
    assert client.post("/try", data=token).status_code == 303
    assert 'mode = "off"' in (bench.project / "mosscap.toml").read_text()


def test_audio_is_served_by_sentence_only_and_rejected_ones_play(bench):
    correct(bench, drop="on")
    catch_up(bench)
    client, [(sentence, _)] = client_of(bench), bench.sql(FERRY)
    [seconds] = bench.column(
        "SELECT cut_end_s - cut_start_s FROM sentences WHERE rejected = 'dropped_in_review'"
    )
    played = soundfile.info(io.BytesIO(client.get(f"/audio/sentence/{sentence}.wav").data))
    assert played.duration == pytest.approx(seconds, abs=0.01)
    assert "dropped_in_review" in client.get(f"/sentences/{sentence}").text
    assert client.get("/audio/sentence/..%2Fmosscap.wav").status_code == 404
    assert "ferry" not in (bench.export / "train.jsonl").read_text()


def test_a_correction_redoes_one_recording_and_survives_rewording(bench, ran):
    assert correct(bench, phrase="no such phrase").status_code == 400
    assert correct(bench, text="The fairy left.", phrase="flat, measured read").status_code == 303
    bench.run()
    assert {stage: len(ids) for stage, ids in ran.items()} == {"captions": 1, "training_prompts": 1}
    bench.reword_lexicon()
    bench.run("augment.enabled=false")
    assert "(flat, measured read) The fairy left." in (bench.export / "train.jsonl").read_text()


def test_a_correction_that_no_longer_matches_is_listed_and_not_applied(bench):
    correct(bench, plain="on")
    bench.edit("corrections.toml", "ferry", "barge")
    assert "Correction not applied" in bench.run()
    assert "No longer matching" in client_of(bench).get("/corrections").text
    assert "ferry" in (bench.export / "train.jsonl").read_text()


def test_a_correction_follows_its_words_into_the_whole_sentence_and_the_pause_stays_put(bench):
    bench.run("alignment.split_silence_s=0.5")
    [(sentence_id, was)] = bench.sql("SELECT sentence_id, text FROM alignments WHERE text LIKE 'Take%'")
    correction = (
        f'[[correction]]\nsentence_id = "{sentence_id}"\nwas = "{was}"\ntext = "Do take some time,"\n'
    )
    (bench.project / "corrections.toml").write_text(correction)
    assert "not applied" not in bench.run("alignment.split_silence_s=2", "augment.enabled=false")
    assert "Do take some time, [pause 1.2s] and let the glue" in (bench.export / "train.jsonl").read_text()
    [now] = bench.column("SELECT sentence_id FROM captions WHERE text LIKE 'Do take some time, and let%'")
    assert now != sentence_id and f'/{now}">{was}</a>' in client_of(bench).get("/corrections").text
    assert f'<span class="quiet">{sentence_id}</span>' in client_of(bench).get(f"/sentences/{now}").text


def test_a_trial_predicts_the_run_and_stores_nothing(bench, ran):
    query = "SELECT caption FROM captions ORDER BY sentence_id"
    before = bench.column(query)
    page = client_of(bench).get("/try?captions.min_z=0&captions.top_k=5").text
    assert not ran
    bench.run("captions.min_z=0", "captions.top_k=5")
    changed = [after for old, after in zip(before, bench.column(query), strict=True) if old != after]
    assert changed and f"{len(changed)} in a sample of {len(before)}" in page
    assert all(caption in page for caption in changed)
    assert "min_group_size" in client_of(bench).get("/try?baseline.source=corpus").text


def test_find_filters_by_the_emotion_that_was_written(bench):
    correct(bench, phrase="very scared")
    bench.run("gate.mode=median")
    client, kept = client_of(bench), len(bench.sql("FROM captions"))
    assert (
        found(client, "/sentences?written=Fear") == found(client, "/sentences?written=Fear&words=ferry") == 1
    )
    assert found(client, "/sentences?emotion=Sadness") > found(client, "/sentences?written=Sadness") == 0
    some = found(client, "/sentences?written=some")
    assert 1 < some == kept - found(client, "/sentences?written=none")


def test_the_hours_add_up_and_an_unfinished_run_is_said_on_every_page(bench):
    def seconds():
        page = client.get("/").text
        clocks = re.findall(r">0:(\d\d):(\d\d)<", page)
        total, _, *parts = (60 * int(minutes) + int(rest) for minutes, rest in clocks)
        assert total == sum(parts) == round(bench.column("SELECT sum(duration_s) FROM raw_audio")[0])
        return parts

    correct(bench, drop="on")
    catch_up(bench)
    client, store = client_of(bench), Project.open(bench.project).store
    exported, rejected, silence = seconds()
    assert exported == round(
        sum(soundfile.info(bench.export / row["audio"]).duration for row in bench.rows())
    )
    assert rejected == 2 and silence > 0 and 'notice" role="status' not in client.get("/").text

    with pytest.raises(KeyboardInterrupt), record_run_state(store):
        for stage in ("captions", "training_prompts"):
            store.withdraw(stage, "en")
        raise KeyboardInterrupt
    assert seconds() == [0, exported + rejected + silence, 0]
    for url in (
        "/",
        "/sentences",
        f"/sentences/{bench.sql(FERRY)[0][0]}",
        "/audit",
        "/try",
        "/corrections",
        "/run",
    ):
        page = client.get(url).text
        assert "stopped before it ended" in page and "captions is not made yet" in page, url
    with pytest.raises(OSError), record_run_state(store):
        raise OSError("No space left")
    assert "The last run failed: No space left" in client.get("/run").text


def test_the_audit_hides_which_is_ours_and_reports_what_was_chosen(bench):
    bench.edit("mosscap.toml", "min_z = 1.0", "min_z = 0.0")
    bench.edit("mosscap.toml", "split = true", "split = false")
    catch_up(bench)
    client, asked, lexicon = client_of(bench), [], Project.open(bench.project).lexicon
    said = dict(bench.sql("SELECT sentence_id, concepts FROM sentences"))
    while key := re.search(r'name="key" value="(\w+)"', page := client.get("/audit").text):
        sentence_id = re.search(r"/audio/sentence/(.+?).wav", page)[1]
        words = {word for concept in said[sentence_id] for word in lexicon.slots[f"{concept}:0"][1]}
        ours = [phrase in words for phrase in re.findall(r"\d: \((.+?)\)<", page)]
        assert sorted(ours) == [False, True]
        asked.append(ours.index(True) + 1)
        choice = asked[-1] if len(asked) > 1 else 3 - asked[-1]
        client.post(
            "/audit", data={"token": client.application.config["TOKEN"], "key": key[1], "choice": choice}
        )
    assert set(asked) == {1, 2}
    assert f"<td>all</td><td>{len(asked)}</td><td>{len(asked) - 1}</td>" in client.get("/audit/result").text


def test_a_sentence_that_the_alignment_rejected_is_kept_and_two_voices_merge_by_label(bench):
    write_speech(bench.audio / "en" / "two.wav", "lighthouse", 10.5)
    turns = (
        f"SPEAKER two 1 {times} <NA> <NA> S{n % 2} <NA> <NA>" for n, times in enumerate(("0 7", "3.3 7.2"))
    )
    (bench.audio / "en" / "two.rttm").write_text("\n".join(turns))
    bench.run()
    [(sentence_id, heard)] = bench.sql("SELECT sentence_id, heard FROM sentences WHERE rejected = 'overlap'")
    save_entry(
        bench.project / "corrections.toml",
        Correction(sentence_id=sentence_id, was=heard, keep=True, text="By midnight the frog."),
    )
    client, [second] = (
        client_of(bench),
        bench.column("SELECT max(sentence_id) FROM sentences WHERE label = 'S1'"),
    )
    form = {"token": client.application.config["TOKEN"]}
    assert client.post(f"/sentences/{second}/speaker", data=form | {"name": "voice-7"}).status_code == 400
    client.post(f"/sentences/{second}/speaker", data=form | {"name": "S0", "gender": "male"})
    assert "Rejected: nothing" in bench.run()
    query = "SELECT DISTINCT speaker, clip_id, instruction[:5] FROM sentences WHERE label IN ('S0', 'S1')"
    [(name, _, who)] = bench.sql(query)
    assert (name, who) == (f"S0 in {second[:6]}", "A man")
    assert "the frog" in (bench.export / "train.jsonl").read_text()
    assert client.get(f"/sentences/{sentence_id}").status_code == 200


def test_only_what_the_user_saw_and_meant_is_learnt_from(bench):
    bench.run("gate.mode=median")

    def labels():
        sample = read_sample(GRAPH.lineage(project := Project.open(bench.project)))
        return sorted(filter(None, labels_of(sample, project)))

    client, [(ferry, _)] = client_of(bench), bench.sql(FERRY)
    [held_back, *_] = bench.column("SELECT sentence_id FROM gated_emotions WHERE decision = 'dropped'")
    for sentence_id, concepts in ((ferry, '["Anger", "AROU+"]'), (held_back, "[]")):
        form = {"token": client.application.config["TOKEN"], "concepts": concepts}
        client.post(f"/sentences/{sentence_id}/accept", data=form)
    assert labels() == ["Anger:0"]
    for caption, expected in (
        (["scared"], ["Fear:0"]),
        (["slow"], ["neutral"]),
        (["sad", "angry"], []),
        (["own words"], []),
    ):
        correction = Correction(sentence_id=ferry, was=bench.sql(FERRY)[0][1], caption=caption)
        save_entry(bench.project / "corrections.toml", correction)
        assert labels() == expected
