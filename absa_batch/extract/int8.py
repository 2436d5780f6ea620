"""The int8 operations, right on every x86 processor."""

import numpy as np
import torch
from torch import Tensor

from absa_batch.extract import kernels
from absa_batch.extract.ops import Keys, Matrix, TorchOps

# Without VNNI, oneDNN adds pairs of byte products in 16 bits. Full 8-bit weights would overflow
# there and give wrong sums, while 7-bit weights are exact everywhere: 2 * 255 * 63 < 2 ** 15.
_MAX_WEIGHT = 63
# oneDNN prepares anew for each number of rows and remembers only so many, so rows are padded.
_ROW_STEP = 16


class Int8Matrix:
    """Weights rounded for each output feature, applied to inputs rounded for each row."""

    def __init__(self, weight: Tensor) -> None:
        self._scales = weight.abs().amax(1).clamp(min=1e-20) / _MAX_WEIGHT
        rounded = (weight / self._scales[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)

    def _product(self, x: Tensor, norm_eps: float) -> tuple[kernels.Floats, kernels.Floats]:
        """The product before each row's scale, and those scales."""
        rows, width = x.shape
        rounded, scales = np.empty((rows + -rows % _ROW_STEP, width), np.uint8), np.empty(rows, np.float32)
        kernels.quantise(x.numpy(), norm_eps, rounded, scales)
        product = torch.ops.onednn.qlinear_pointwise.default(
            *(torch.from_numpy(rounded), 1.0, kernels.ZERO_POINT),
            *(self._packed, self._scales, self._zero_points, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        return product.numpy()[:rows], scales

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
    """oneDNN's matrix products, with numba kernels between them."""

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
