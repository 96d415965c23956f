"""Groups audio into model batches."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings, batch_seconds, resolve_device
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.system.threads import Item, Result, raise_if_cancelled

# cuBLAS and cuDNN allocate past torch, and report it as a status of their own.
_OUT_OF_MEMORY = re.compile(r"out of memory|allocate memory|ALLOC(ATION)?_FAILED", re.IGNORECASE)
MAX_BATCH_ITEMS = 128


class PaddedBatcher:
    """Batches for one model. They are halved when memory runs out, and stay so for later calls."""

    def __init__(self, compute: ComputeSettings) -> None:
        self._compute = compute
        self._budget_s = batch_seconds(compute)

    def run(
        self,
        waves: Sequence[Wave],
        run: Callable[[list[Wave]], Sequence[Result]],
        *,
        padded_to_s: float = 0.0,
    ) -> list[Result]:
        """`run` over length-sorted batches, with the results in the order of `waves`.

        `padded_to_s` is for models that pad every wave to a fixed window.
        """
        seconds = [max(len(wave) / MODEL_SAMPLE_RATE, padded_to_s, 0.1) for wave in waves]
        pending = sorted(range(len(waves)), key=lambda index: -len(waves[index]))
        results: dict[int, Result] = {}
        while pending:
            raise_if_cancelled()
            batch = pending[: max(1, int(self._budget_s / seconds[pending[0]]))]
            try:
                results.update(zip(batch, run([waves[index] for index in batch]), strict=True))
            except (MemoryError, RuntimeError) as error:
                if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
                    raise
                if len(batch) == 1:
                    raise MosscapError(
                        f"Out of memory on {resolve_device(self._compute)} with a single "
                        f"{seconds[batch[0]]:.0f} s clip. Free some memory, or choose a smaller model or "
                        "another compute.device."
                    ) from error
                self._budget_s = seconds[batch[0]] * len(batch) / 2
            else:
                pending = pending[len(batch) :]
        return [results[index] for index in range(len(waves))]


def in_batches(items: Iterable[Item], seconds: Callable[[Item], float], max_s: float) -> Iterator[list[Item]]:
    """Runs of items that fit in `max_s` and MAX_BATCH_ITEMS. A longer item goes alone."""
    batch: list[Item] = []
    total_s = 0.0
    for item in items:
        if batch and (total_s + seconds(item) > max_s or len(batch) == MAX_BATCH_ITEMS):
            yield batch
            batch, total_s = [], 0.0
        batch.append(item)
        total_s += seconds(item)
    if batch:
        yield batch
