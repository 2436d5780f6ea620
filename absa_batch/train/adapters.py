"""Low-rank adapters (LoRA, Hu et al. 2022) over frozen layers, which run in int8 on an x86 processor.

Nothing is computed for the frozen weights, and what is left runs at twice the speed of fp32. That
is what lets two cores fine-tune a 300-million-parameter encoder.
"""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from absa_batch.extract.int8 import Int8Matrix


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.ahead(rows.detach().float() / layer.spread).add_(layer.linear.bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.back(gradients[0].float().contiguous()), None


class Int8Linear(nn.Module):
    """Stands in for a frozen linear layer whose inputs have a few very large features, as BERT's do.

    Rounding would drown the other features, so the large ones are scaled down and their weights
    scaled up (SmoothQuant, Xiao et al. 2023). `largest` holds each input feature's usual maximum.
    """

    def __init__(self, linear: nn.Linear, largest: Tensor) -> None:
        super().__init__()
        self.linear, self.largest = linear, largest
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.spread = (largest.clamp(min=0.3) / linear.weight.detach().abs().amax(0).clamp(min=1e-6)).sqrt()

    @cached_property
    def ahead(self) -> Int8Matrix:
        """Multiplies inputs."""
        return Int8Matrix(self.linear.weight * self.spread)

    @cached_property
    def back(self) -> Int8Matrix:
        """Multiplies gradients."""
        return Int8Matrix(self.linear.weight.T.contiguous())

    def forward(self, x: Tensor) -> Tensor:
        product: Tensor = _Product.apply(x.flatten(0, -2), self)
        return product.view(*x.shape[:-1], -1)


class Adapted(nn.Module):
    """A frozen layer plus a trained update of low rank."""

    def __init__(self, frozen: nn.Linear | Int8Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Parameter(torch.zeros(rank, frozen.out_features))

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        return torch.addmm(self.frozen(rows), self.down(rows), self.up).view(*x.shape[:-1], -1)

    def merged(self) -> nn.Module:
        """One layer that does the same for less work, and trains no further."""
        linear = self.frozen.linear if isinstance(self.frozen, Int8Linear) else self.frozen
        linear.weight.data.addmm_(self.up.detach().T, self.down.weight.detach())
        return Int8Linear(linear, self.frozen.largest) if isinstance(self.frozen, Int8Linear) else linear


def _linears(module: nn.Module) -> dict[str, nn.Linear]:
    return {name: layer for name, layer in module.named_modules() if isinstance(layer, nn.Linear)}


@torch.no_grad()
def quantise(encoder: nn.Module, sample: dict[str, Tensor]) -> None:
    """Switch every linear layer to int8. `sample` is a typical input."""
    largest: dict[nn.Module, Tensor] = {}
    for layer in _linears(encoder).values():
        layer.register_forward_pre_hook(lambda self, x: largest.update({self: x[0].flatten(0, -2).abs().amax(0)}))
    encoder.eval()(**sample)
    for name, layer in _linears(encoder).items():
        encoder.set_submodule(name, Int8Linear(layer, largest[layer]))


def adapt(layers: nn.Module, rank: int) -> None:
    """Give each linear layer an adapter, and let the norms train too."""
    for name, layer in layers.named_children():
        if isinstance(layer, nn.Linear | Int8Linear):
            layers.set_submodule(name, Adapted(layer, rank))
        elif isinstance(layer, nn.LayerNorm):
            layer.requires_grad_(True)
        else:
            adapt(layer, rank)


def merge(encoder: nn.Module) -> None:
    """Fold every adapter into its layer, once training is over."""
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, Adapted):
            encoder.set_submodule(name, layer.merged())
