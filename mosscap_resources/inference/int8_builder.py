"""Building int8 ONNX graphs from a checkpoint's arrays."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
Weights = Mapping[str, Array]
Config = Mapping[str, Any]
Operand = str | Array | float | list[int]
"""A value in the graph by name, or a constant."""

CENTRED = 128
MOSTLY_POSITIVE = 32
"""Zero points for activations. After ReLU, SiLU or GELU few levels are needed below zero."""

_CONTRIB = {"MatMulIntegerToFloat", "QuickGelu", "Gelu", "FusedMatMul", "MultiHeadAttention"}


def quantize_weight(weight: Array) -> tuple[Array, Array]:
    """Int8 levels and a scale for each row of an [outputs, inputs] matrix.

    AVX2 adds the products of two neighbouring inputs in 16 bits and clips what overflows. Keeping each
    pair of weights within 128 rules that out, and costs less precision than dropping to 7 bits.
    """
    pairs = weight[:, 0::2] + weight[:, 1::2]
    peak = np.max([weight.max(1), -weight.min(1), pairs.max(1), -pairs.min(1)], axis=0)
    scale = (np.maximum(peak, 1e-12) / 127).astype(np.float32)
    levels = weight / scale[:, None]
    return np.rint(levels, out=levels).astype(np.int8), scale


class GraphBuilder:
    """Collects nodes; each method returns the name of its result."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._numbers = count()

    def input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        return self._node(kind, operands, 1, attributes)[0]

    def split(self, value: str, parts: int, axis: int = -1) -> list[str]:
        return self._node("Split", [value], parts, {"axis": axis})

    def for_each_wave(self, lengths: str, work: Callable[..., str], *values: str) -> str:
        """`work` on each wave's own rows of the `values`, which hold the frames of several waves in a row."""
        sequences = [self.op("SplitToSequence", value, lengths) for value in values]
        outer, self._nodes = self._nodes, []
        own = [f"one_of_{name}" for name in sequences]
        result = work(*own)
        body = helper.make_graph(self._nodes, result, _floats(own), _floats([result]))
        self._nodes = outer
        return self.op("ConcatFromSequence", self.op("SequenceMap", *sequences, body=body), axis=0)

    def split_heads(self, frames: str, heads: int, size: int) -> str:
        """[frames, heads * size] as [heads, frames, size]."""
        return self.op("Transpose", self.op("Reshape", frames, [-1, heads, size]), perm=[1, 0, 2])

    def merge_heads(self, value: str) -> str:
        return self.op("Flatten", self.op("Transpose", value, perm=[1, 0, 2]))

    def layer_norm(self, value: str, weights: Weights, name: str) -> str:
        return self.op("LayerNormalization", value, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def quantize(self, frames: str, zero: int = CENTRED) -> tuple[str, str, int]:
        """[frames, channels] as uint8 with a scale for each frame, so a loud frame costs no other."""
        above = self.op("Mul", self.op("ReduceMax", frames, axes=[1]), 1 / (255 - zero))
        below = self.op("Mul", self.op("ReduceMin", frames, axes=[1]), -1 / zero)
        scale = self.op("Max", above, below, 1e-12)
        row_scale = self.op("Reshape", scale, [-1])
        zeros = self.op("Expand", np.array(zero, np.uint8), self.op("Shape", row_scale))
        return self.op("QuantizeLinear", frames, row_scale, zeros, axis=0), scale, zero

    def project(self, quantized: tuple[str, str, int], weight: Array, bias: Array | None = None) -> str:
        frames, frame_scale, zero = quantized
        levels, scale = quantize_weight(weight.reshape(len(weight), -1))
        result = self.op(
            "MatMulIntegerToFloat", frames, levels.T, frame_scale, scale, np.array(zero, np.uint8)
        )
        return result if bias is None else self.op("Add", result, bias)

    def linear(self, frames: str, weights: Weights, name: str, zero: int = CENTRED, gain: float = 1.0) -> str:
        """The checkpoint's linear layer `name` in int8, times `gain`."""
        weight, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias")
        if gain != 1:
            weight, bias = weight * gain, None if bias is None else bias * gain
        return self.project(self.quantize(frames, zero), weight, bias)

    def norm_and_project(
        self,
        frames: str,
        weights: Weights,
        norm: str,
        names: Sequence[str],
        *,
        centre: bool = False,
    ) -> list[str]:
        """A layer norm and the linear layers that read it, rearranged to lose less to rounding.

        Each channel is scaled by how sensitive the layers are to it. `centre` moves the norm's bias behind
        them, for norms whose bias is so large in a few channels that it would use up the 8 bits.
        """
        matrices = [weights[f"{name}.weight"].reshape(-1, len(weights[f"{norm}.bias"])) for name in names]
        sensitivity = (sum(np.square(each).sum(0, dtype=np.float64) for each in matrices) + 1e-12) ** 0.25
        emphasis = np.asarray(sensitivity, np.float32)
        gain, shift = weights[f"{norm}.weight"], weights[f"{norm}.bias"]
        kept_shift = np.zeros_like(shift) if centre else shift
        quantized = self.quantize(
            self.op("LayerNormalization", frames, gain * emphasis, kept_shift * emphasis)
        )
        results = []
        for name, matrix in zip(names, matrices, strict=True):
            bias = weights.get(f"{name}.bias")
            if centre:
                bias = (matrix * shift).sum(1, dtype=np.float64) + (0 if bias is None else bias)
            results.append(self.project(quantized, matrix / emphasis, bias))
        return results

    def serialize(self, *outputs: str) -> bytes:
        graph = helper.make_graph(self._nodes, "mosscap", self._inputs, _floats(outputs), self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())

    def _node(self, kind: str, operands: Sequence[Operand], results: int, attributes: Any) -> list[str]:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        outputs = [f"{kind}_{next(self._numbers)}" for _ in range(results)]
        domain = "com.microsoft" if kind in _CONTRIB else None
        self._nodes.append(helper.make_node(kind, inputs, outputs, domain=domain, **attributes))
        return outputs

    def _constant(self, value: Array | float | list[int]) -> str:
        array = np.asarray(value, np.int64 if isinstance(value, list) else None)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def _floats(names: Sequence[str]) -> list[Any]:
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
