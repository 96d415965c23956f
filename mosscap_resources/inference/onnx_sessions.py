"""The one way that ONNX Runtime is set up. Importing this does not load it."""

from pathlib import Path
from typing import TYPE_CHECKING

from mosscap_resources.system.threads import loaded_once

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def open_session(graph: Path | bytes) -> "InferenceSession":
    """A CPU session that computes on its caller's thread, so no result depends on the number of cores."""
    import onnxruntime

    _share_one_arena()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Memory plans are kept per input length, and clips all differ in length.
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@loaded_once
def _share_one_arena() -> None:
    """Otherwise each session, and a recognizer has dozens, would keep scratch memory of its own."""
    import onnxruntime

    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg(0, -1, -1, -1))
