import io
import re
import threading

import pytest
import soundfile
from werkzeug.serving import make_server

from mosscap_assets.review.app import create_app
from mosscap_resources.keys import digest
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


@pytest.fixture
def address(bench):
    server = make_server("127.0.0.1", 0, create_app(bench.project), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


def test_every_bar_leads_to_as_many_sentences_as_it_shows(bench):
    correct(bench, drop="on")
    bench.run("gate.min_z=0")
    client = client_of(bench)
    overview = client.get("/").text.replace("&amp;", "&")
    bars = re.findall(r'class="bar" href="(/sentences[^"]+)".*?value="(\d+)"', overview, re.S)
    bins = re.findall(r'href="(/sentences\?sort=AROU&[^"]+)">\s*<title>[^:]+: (\d+)', overview)
    one_of_each_kind = {re.sub("=[^&]+", "", url): (url, count) for url, count in bars}
    assert len(one_of_each_kind) == 5 and bins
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
    assert 'mode = "median"' in (bench.project / "mosscap.toml").read_text()
    assert client.post("/try", data=token).status_code == 303
    assert 'mode = "off"' in (bench.project / "mosscap.toml").read_text()


def test_audio_is_served_by_sentence_only_and_rejected_ones_play(bench):
    correct(bench, drop="on")
    bench.run()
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
    correct(bench, drop="on")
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
    assert f'name="sentence_id" value="{sentence_id}"' in client_of(bench).get(f"/sentences/{now}").text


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


@pytest.mark.browser
def test_listening_and_correcting_by_keyboard_with_markup_shown_as_text(bench, address, page):
    markup = "<img src=x onerror=alert`1`>"
    write_speech(bench.audio / "en" / f"{markup}.wav")
    bench.run()
    problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))

    page.goto(f"{address}/sentences")
    assert markup in page.inner_text("tbody")
    page.keyboard.press("j")
    page.wait_for_function("() => document.getElementById('player').currentTime > 0")
    with page.expect_navigation():
        page.keyboard.press("o")
    assert markup in page.inner_text("h1") and "morning" in page.inner_text("#prompt")
    page.wait_for_load_state()
    for key in ("p", "Tab", "Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type(f"Good {markup} evening.")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    bench.run()
    page.reload()

    assert page.inner_text(".words") == f"Good {markup} evening."
    assert page.locator("img").count() == 0 and not problems
