import re

import numpy as np
import pytest

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import devices
from mosscap_resources.inference.batching import PaddedBatcher
from mosscap_resources.inference.devices import ComputeSettings


def waves_of(*seconds):
    return [np.zeros(round(each * 16_000), np.float32) for each in seconds]


def lengths(waves):
    return [len(wave) // 16_000 for wave in waves]


def test_batches_are_sorted_and_sized_by_padded_audio_and_results_keep_their_order():
    batches = []

    def run(batch):
        batches.append(lengths(batch))
        return lengths(batch)

    results = PaddedBatcher(ComputeSettings(batch_seconds=20)).run(waves_of(2, 30, 3, 9, 10, 1), run)
    assert results == [2, 30, 3, 9, 10, 1]
    assert batches == [[30], [10, 9], [3, 2, 1]]


@pytest.mark.parametrize(
    "message",
    [
        "CUDA out of memory. Tried to allocate 2.00 GiB",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
    ],
)
def test_out_of_memory_halves_the_batch_for_good(message):
    sizes = []

    def run(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise RuntimeError(message)
        return lengths(batch)

    batcher = PaddedBatcher(ComputeSettings(batch_seconds=1000))
    for _ in range(2):
        assert batcher.run(waves_of(*[5] * 8), run) == [5] * 8
    assert sizes == [8, 4, *[2] * 8]


@pytest.mark.parametrize(
    ("raised", "expected"), [(MemoryError(), MosscapError), (RuntimeError("shapes differ"), RuntimeError)]
)
def test_a_failure_that_smaller_batches_cannot_cure_is_raised(raised, expected):
    def run(batch):
        raise raised

    with pytest.raises(expected):
        PaddedBatcher(ComputeSettings(device="cpu")).run(waves_of(1, 2), run)


@pytest.mark.parametrize(
    ("device", "gpus", "expected"),
    [("auto", 0, "cpu"), ("auto", 1, "cuda"), ("cpu", 1, "cpu"), ("cuda:1", 2, "cuda:1")],
)
def test_device_choice(monkeypatch, device, gpus, expected):
    monkeypatch.setattr(devices, "find_gpus", lambda: devices.Gpus(gpus))
    assert devices.resolve_device(ComputeSettings(device=device)) == expected


def test_a_missing_gpu_is_an_error_and_no_fallback(monkeypatch):
    monkeypatch.setattr(devices, "find_gpus", lambda: devices.Gpus(1))
    with pytest.raises(MosscapError, match="cuda:1"):
        devices.resolve_device(ComputeSettings(device="cuda:1"))


def test_threads_follow_the_setting_then_the_grant_then_the_container(monkeypatch, tmp_path):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    monkeypatch.setattr(devices, "CGROUP_CPU_LIMIT", tmp_path / "cpu.max")
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert devices.thread_count(ComputeSettings(threads=5)) == 5
    assert devices.thread_count(ComputeSettings()) == 3
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert devices.thread_count(ComputeSettings()) == 1


@pytest.mark.parametrize(
    ("built_for", "capability", "said"),
    [
        (
            "13.0",
            None,
            "There is a GPU, .*CUDA 13.0, and the driver has 12.4.*the CPU",
        ),
        (None, None, "built without CUDA.*for CUDA 12.4 or older.*the CPU"),
        ("12.4", (6, 1), "compute capability, 6.1.*the CPU"),
        ("12.4", (9, 0), "^Models run on the GPU: H100"),
    ],
)
def test_a_gpu_is_named_or_else_why_it_cannot_be_used(monkeypatch, built_for, capability, said):
    import torch

    monkeypatch.setattr(devices, "_driver_version", lambda: "12.4")
    monkeypatch.setattr(devices, "find_gpus", devices.find_gpus.__wrapped__)
    monkeypatch.setattr(torch.version, "cuda", built_for)
    answers = {"is_available": bool(capability), "device_count": 1, "get_arch_list": ["sm_75", "sm_90a"]}
    for name, answer in (answers | {"get_device_capability": capability, "get_device_name": "H100"}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    assert re.search(said, devices.describe_device(ComputeSettings()))
    assert "GPU" not in devices.describe_device(ComputeSettings(device="cpu"))


def test_cudnns_attention_is_off():
    import torch

    torch.backends.cuda.enable_cudnn_sdp(True)
    devices.torch_device(ComputeSettings())
    assert not torch.backends.cuda.cudnn_sdp_enabled()
