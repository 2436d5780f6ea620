"""The int8 operations, right on every x86 processor."""

from collections.abc import Callable

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from numpy.typing import NDArray
from torch import Tensor

from absa_batch.extract import avx2, kernels
from absa_batch.extract.ops import Keys, Matrix, TorchOps

# Without VNNI, pairs of byte products are added in 16 bits. Full 8-bit weights would overflow
# there and give wrong sums, while 7-bit weights are exact everywhere: 2 * 255 * 63 < 2 ** 15.
_MAX_WEIGHT = 63
_SMALL_MATRIX = 1 << 19

Product = Callable[[NDArray[np.uint8]], kernels.Floats]


def _onednn(weights: Tensor, scales: Tensor) -> Product:
    packed = torch.ops.onednn.qlinear_prepack(weights, None)
    fixed = (1.0, kernels.ZERO_POINT, packed, scales, torch.zeros(len(weights), dtype=torch.long), None)
    output: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")
    return lambda x: torch.ops.onednn.qlinear_pointwise.default(torch.from_numpy(x), *fixed, *output).numpy()


def _avx2(weights: Tensor, scales: Tensor) -> Product:
    starts = -kernels.ZERO_POINT * weights.sum(1, dtype=torch.int32)
    fixed = (avx2.pack(weights.numpy()), starts.numpy(), scales.numpy())
    return lambda x: avx2.product(x, *fixed)


def _suits_avx2(weights: Tensor) -> bool:
    fits = len(weights) % avx2.TILE_COLUMNS == 0 and weights.shape[1] % avx2.GROUP == 0
    plain_avx2 = torch.backends.cpu.get_cpu_capability() == "AVX2" and not get_host_cpu_features().get("avxvnni")
    return fits and plain_avx2 and weights.numel() <= _SMALL_MATRIX


class Int8Matrix:
    """Weights rounded for each output feature, applied to inputs rounded for each row."""

    def __init__(self, weight: Tensor) -> None:
        scales = weight.detach().abs().amax(1).clamp(min=1e-20) / _MAX_WEIGHT
        rounded = (weight / scales[:, None]).round().to(torch.int8)
        # Rows are padded: to whole tiles, or because oneDNN prepares anew for each number of them.
        build, self._row_step = (_avx2, avx2.TILE_ROWS) if _suits_avx2(rounded) else (_onednn, 16)
        self._multiply = build(rounded, scales)

    def _product(self, x: Tensor, norm_eps: float) -> tuple[kernels.Floats, kernels.Floats]:
        """The product before each row's scale, and those scales."""
        rows, width = x.shape
        rounded, scales = np.empty((rows + -rows % self._row_step, width), np.uint8), np.empty(rows, np.float32)
        kernels.quantise(x.numpy(), norm_eps, rounded, scales)
        return self._multiply(rounded)[:rows], scales

    def __call__(self, x: Tensor, norm_eps: float = 0.0) -> Tensor:
        """`x @ weight.T`, after an RMS norm of `x` when `norm_eps` is given."""
        product, scales = self._product(x, norm_eps)
        kernels.scale_rows(product, scales)
        return torch.from_numpy(product)

    def add_to(self, total: Tensor, x: Tensor) -> None:
        """`total += x @ weight.T`."""
        product, scales = self._product(x, 0.0)
        kernels.add_scaled_rows(total.numpy(), product, scales)


class Int8Ops(TorchOps):
    """Matrix products in int8, with numba kernels between them."""

    def __init__(self) -> None:
        super().__init__(torch.device("cpu"), torch.float32)

    def matrix(self, weight: Tensor) -> Matrix:
        return Int8Matrix(weight)

    def activate(self, y_RD: Tensor, kind: str) -> Tensor:
        if kind == "gated-relu":
            return torch.from_numpy(kernels.gated_relu(y_RD.numpy()))
        return super().activate(y_RD, kind)

    def attend(self, q_RD: Tensor, kv_TD: Tensor, keys: Keys, bias_TH: Tensor, head_width: int) -> Tensor:
        count_G = keys.count_G.numpy()
        queries_G = count_G if q_RD is kv_TD else np.ones_like(count_G)
        kernel = kernels.attention(bias_TH.shape[1], head_width)
        out_RD = kernel(q_RD.numpy(), kv_TD.numpy(), queries_G, keys.start_G.numpy(), count_G, bias_TH.numpy())
        return torch.from_numpy(out_RD)

    def score_tokens(self, x_RD: Tensor, head_VD: Tensor, tokens_RC: Tensor, allowed_RC: Tensor) -> Tensor:
        arrays = (tensor.numpy() for tensor in (x_RD, head_VD, tokens_RC, allowed_RC))
        return torch.from_numpy(kernels.score_tokens(*arrays))
