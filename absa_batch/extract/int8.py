"""The int8 operations, right on every x86 processor."""

import os
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from numba import config
from numba.core.codegen import get_host_cpu_features
from numpy.typing import NDArray
from torch import Tensor

from absa_batch.extract import attention, kernels, rounding, tiles
from absa_batch.extract.ops import Head, Keys, Layer, Matrix, TorchOps

_CACHE_LINE = 64
_WORTH_AMX = 512 * 512
_TILES = {"avx512vnni": tiles.AVX512_VNNI, "avxvnni": tiles.AVX_VNNI, "avx2": tiles.AVX2}

Product = Callable[[NDArray[np.uint8], kernels.Floats, kernels.Floats, int], None]
"""Takes rounded rows and their scales, an array for the results, and what `tiles` calls a mode."""


def _onednn(weights: NDArray[np.int8], scales: kernels.Floats) -> Product:
    packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(weights), None)
    zero_points = torch.zeros(len(weights), dtype=torch.long)
    fixed = (1.0, rounding.ZERO_POINT, packed, torch.from_numpy(scales), zero_points, None)
    output: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")

    def product(x: NDArray[np.uint8], row_scales: kernels.Floats, out: kernels.Floats, mode: int) -> None:
        sums = torch.ops.onednn.qlinear_pointwise.default(torch.from_numpy(x), *fixed, *output)
        kernels.scale_rows(sums.numpy(), row_scales, out, mode == tiles.ADD)

    return product


def _tiled(weights: NDArray[np.int8], scales: kernels.Floats, tile: tiles.Tile) -> Product:
    aligned = torch.tensor(tiles.pack(weights, tile))  # numpy's own memory straddles cache lines
    return partial(tiles.product(tile), aligned.numpy(), tiles.starts(weights, tile), scales)


@cache
def _features() -> frozenset[str]:
    """What numba compiles for, less what torch's and oneDNN's switches forbid."""
    listed = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    found = {name[1:] for name in listed.split(",") if name.startswith("+")}
    held = "AVX2" in (os.environ.get(name, "").upper() for name in ("ONEDNN_MAX_CPU_ISA", "ATEN_CPU_CAPABILITY"))
    return frozenset(found & {"avx2"} if held else found)


def _best_tile(outputs: int, inputs: int) -> tiles.Tile | None:
    """None leaves the product to oneDNN: for an odd shape, an old processor, or a large matrix on AMX."""
    if inputs % tiles.TILE_INPUTS or ("amx-int8" in _features() and outputs * inputs >= _WORTH_AMX):
        return None
    return next((t for name, t in _TILES.items() if name in _features() and outputs % t.columns == 0), None)


class Int8Matrix:
    """Weights rounded for each output feature, applied to inputs rounded for each row."""

    def __init__(self, weight: Tensor) -> None:
        rounded, scales = rounding.round_weights(weight.detach().numpy())
        tile = _best_tile(*weight.shape)
        self._multiply = _tiled(rounded, scales, tile) if tile else _onednn(rounded, scales)
        # Rows are padded: to whole tiles, or because oneDNN prepares anew for each number of them.
        self._row_step, self._outputs = tile.rows if tile else 16, len(weight)

    def _apply(self, x: Tensor, norm_eps: float, out: Tensor, mode: int) -> Tensor:
        rows, width = x.shape
        rounded, scales = np.empty((rows + -rows % self._row_step, width), np.uint8), np.empty(rows, np.float32)
        rounding.round_rows(x.numpy(), norm_eps, rounded, scales)
        self._multiply(rounded, scales, out.numpy(), mode)
        return out

    def __call__(self, x: Tensor, norm_eps: float = 0.0) -> Tensor:
        """`x @ weight.T`, after an RMS norm of `x` when `norm_eps` is given."""
        return self._apply(x, norm_eps, torch.empty(x.shape[0], self._outputs), tiles.STORE)

    def add_to(self, total: Tensor, x: Tensor) -> None:
        """`total += x @ weight.T`."""
        self._apply(x, 0.0, total, tiles.ADD)

    def gated(self, x: Tensor, norm_eps: float) -> Tensor:
        """A gated ReLU of the product. It takes a tile, and weights that alternate gates and values by its lanes."""
        return self._apply(x, norm_eps, torch.empty(x.shape[0], self._outputs // 2), tiles.GATE)


class Int8Ops(TorchOps):
    """Matrix products in int8, with numba kernels between them. Cached keys and values are bf16."""

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"), torch.bfloat16)
        # Once glibc has freed a block this large, it keeps twice as much free heap. Otherwise it may hand
        # each layer's scratch arrays back to the kernel, and every page of them faults again.
        np.empty(31 << 20, np.uint8)

    def matrix(self, weight: Tensor) -> Matrix:
        return Int8Matrix(weight)

    def cache(self, rows: int, width: int) -> Tensor:
        # numpy asks for huge pages, which spares most page faults. It does not align to cache lines.
        halves = np.empty(rows * width + _CACHE_LINE, np.int16)
        aligned = halves[-halves.ctypes.data % _CACHE_LINE // 2 :][: rows * width]
        return torch.from_numpy(aligned.reshape(rows, width)).view(self.dtype)

    def activated(self, weight: Tensor, kind: str) -> Layer:
        if kind == "gated-relu" and (tile := _best_tile(*weight.shape)):
            return Int8Matrix(weight.unflatten(0, (2, -1, tile.lanes)).transpose(0, 1).flatten(0, 2)).gated
        return super().activated(weight, kind)

    def activate(self, y_RD: Tensor, kind: str) -> Tensor:
        if kind == "gated-gelu" and y_RD.shape[1] % (2 * kernels.GELU_LANES) == 0:
            return torch.from_numpy(kernels.gated_gelu(y_RD.numpy()))
        return super().activate(y_RD, kind)

    def attend_all(self, qkv_TD: Tensor, keys: Keys, bias_TH: Tensor, head_width: int) -> Tensor:
        kernel = attention.all_to_all(bias_TH.shape[1], head_width)
        return torch.from_numpy(kernel(qkv_TD.numpy(), keys.count_G.numpy(), bias_TH.numpy()))

    def attend_last(self, q_GD: Tensor, kv_TD: Tensor, keys: Keys, bias_TH: Tensor, head_width: int) -> Tensor:
        arrays = (tensor.numpy() for tensor in (q_GD, kv_TD.view(torch.int16), keys.start_G, keys.count_G, bias_TH))
        return torch.from_numpy(attention.last_to_all(bias_TH.shape[1], head_width)(*arrays))

    def score_tokens(self, x_RD: Tensor, head: Head, tokens_RC: Tensor, allowed_RC: Tensor) -> Tensor:
        arrays = (tensor.numpy() for tensor in (x_RD, head.norm_D, head.weight_VD, tokens_RC, allowed_RC))
        return torch.from_numpy(kernels.score_tokens(head.norm_eps, *arrays))
