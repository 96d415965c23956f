from pathlib import Path

import numpy as np
import pytest

from mosscap_resources.inference import int8_runner
from mosscap_resources.inference.int8_builder import GraphBuilder, quantize_weight
from mosscap_resources.inference.int8_runner import LazySession, load_sessions, run_each
from mosscap_resources.inference.onnx_sessions import open_session


def linear_graph(weight):
    graph = GraphBuilder()
    return graph.serialize(
        graph.project(graph.quantize(graph.input("x", ["frames", weight.shape[1]])), weight)
    )


def test_the_largest_inputs_do_not_overflow_the_int8_kernel():
    weight = np.random.default_rng(0).uniform(-1, 1, (64, 256)).astype(np.float32)
    weight[0], weight[1], weight[2], weight[3] = 1, -1, np.resize([1, 0], 256), np.resize([0, 1, 1, 0], 256)
    frames = np.ones((5, 256), np.float32)
    levels, scale = quantize_weight(weight)
    # Only an AVX2 kernel clips, so on another CPU the product below is right whatever the levels.
    assert 255 * np.abs(levels.reshape(-1, 2).sum(axis=1, dtype=int)).max() < 2**15
    [result] = open_session(linear_graph(weight)).run(None, {"x": frames})
    np.testing.assert_allclose(result, frames @ (levels * scale[:, None]).T, atol=1e-3)


def test_a_loud_frame_costs_a_quiet_one_nothing():
    random = np.random.default_rng(0)
    weight = random.normal(size=(32, 64)).astype(np.float32)
    frames = (random.normal(size=(3, 64)) * [[1e-3], [1e3], [0]]).astype(np.float32)
    [result] = open_session(linear_graph(weight)).run(None, {"x": frames})
    exact = frames @ weight.T
    assert (np.linalg.norm(result - exact, axis=1) <= 0.03 * np.linalg.norm(exact, axis=1)).all()


@pytest.mark.parametrize(("cache", "builds"), [("folder", 1), ("a-file", 2)])
def test_graphs_are_converted_once_if_the_cache_can_be_written(tmp_path, cache, builds):
    (tmp_path / "a-file").touch()
    built = []

    def build():
        built.append(1)
        return linear_graph(np.eye(4, dtype=np.float32))

    for _ in range(2):
        [result] = LazySession(tmp_path / cache / "graph.onnx", build)(x=np.ones((1, 4), np.float32))
        np.testing.assert_allclose(result, 1, rtol=1e-5)
    assert len(built) == builds


@pytest.mark.parametrize("suffix", [".onnx", ".arrays"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-300])])
def test_a_damaged_cache_file_is_made_again(tmp_path, suffix, damage):
    graph, path = linear_graph(np.eye(512, dtype=np.float32)), tmp_path / "graph.onnx"
    LazySession(path, lambda: graph).load()
    whole = path.with_suffix(suffix).read_bytes()
    damage(path.with_suffix(suffix))
    [result] = LazySession(path, lambda: graph)(x=np.ones((1, 512), np.float32))
    np.testing.assert_allclose(result, 1, rtol=1e-5)
    assert path.with_suffix(suffix).read_bytes() == whole


def test_the_graphs_needed_longest_ago_make_room(tmp_path, monkeypatch):
    graph = linear_graph(np.eye(512, dtype=np.float32))
    sessions = first, second, third = [LazySession(tmp_path / f"{n}.onnx", lambda: graph) for n in range(3)]
    monkeypatch.setattr(int8_runner, "MAX_LOADED_BYTES", 2.5 * 512 * 512)
    monkeypatch.setattr(int8_runner, "_RECENT", {})
    for session in first, second, first, third:
        load_sessions([session], 1)
    assert [session.is_loaded for session in sessions] == [True, False, True]
    load_sessions(sessions, 1)
    assert all(session.is_loaded for session in sessions)


@pytest.mark.parametrize("threads", [1, 3])
def test_jobs_keep_their_order_and_few_are_under_way(threads):
    under_way, most = set(), []

    def job(wave):
        under_way.add(len(wave))
        for _ in wave:
            most.append(len(under_way))
            yield
        under_way.remove(len(wave))
        return len(wave)

    sizes = np.random.default_rng(0).permutation(50).tolist()
    assert run_each([np.zeros(size) for size in sizes], job, threads) == sizes
    assert max(most) <= 4 * threads


def test_a_failing_job_is_raised():
    def job(wave):
        yield
        return 1 // len(wave)

    with pytest.raises(ZeroDivisionError):
        run_each([np.zeros(1), np.zeros(0), np.zeros(2)], job, 2)
