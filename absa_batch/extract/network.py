"""The T5 and mT5 layer stack, for inference.

Shapes: T packed prompt tokens, B rows being decoded, R tokens of theirs, D features, H heads, C candidate tokens.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from absa_batch.extract.checkpoint import Shape
from absa_batch.extract.memory import Feed, Memory
from absa_batch.extract.ops import Head, Keys, Layer, Matrix, TorchOps

_MAX_TABLE_FLOATS = 1 << 22


class Block(NamedTuple):
    """A sublayer's matrices. The weights of the norm before it are folded into `into`."""

    into: Layer
    out: Matrix


def position_buckets(shape: Shape, *, bidirectional: bool) -> Tensor:
    """T5's bucket for each key minus query position, from -max_distance to max_distance."""
    reach, buckets = shape.relative_attention_max_distance, shape.relative_attention_num_buckets
    offset = torch.arange(-reach, reach + 1)
    if bidirectional:
        buckets //= 2
    distance = offset.abs() if bidirectional else (-offset).clamp(min=0)
    exact = buckets // 2
    far = exact + (torch.log(distance.clamp(min=1) / exact) / math.log(reach / exact) * (buckets - exact)).long()
    bucket = torch.where(distance < exact, distance, far.clamp(max=buckets - 1))
    return bucket + buckets * (offset > 0) if bidirectional else bucket


class Network:
    """A checkpoint's weights, prepared for one device."""

    def __init__(self, shape: Shape, weights: Mapping[str, Tensor], ops: TorchOps) -> None:
        self.shape, self.ops = shape, ops
        inner = shape.num_heads * shape.d_kv
        self.kv_width = 2 * inner

        width, self.vocab_size = shape.d_model, len(weights["shared.weight"])

        def tensor(name: str, *size: int) -> Tensor:
            """The kernels do not check bounds, so every size is checked here."""
            found = weights[f"{name}.weight"].detach().float()
            if found.shape != size:
                raise ValueError(f"{name} does not have the size that config.json states")
            if not found.sum().isfinite():
                raise ValueError(f"{name} holds NaN or infinite weights")
            # Asked for again, a table of words comes unread, and most of its rows stay on disk.
            return weights[f"{name}.weight"].detach().float()

        def after_norm(norm: str, names: list[str], rows: int, activation: str = "") -> Layer:
            weight = torch.cat([tensor(name, rows, width) for name in names]) * tensor(norm, width)
            return ops.activated(weight, activation) if activation else ops.matrix(weight)

        def block(sublayer: str, module: str, into: list[str], activation: str = "") -> Block:
            out, rows = ("wo", shape.d_ff) if activation else ("o", inner)
            names = [f"{sublayer}.{module}.{name}" for name in into]
            back = ops.matrix(tensor(f"{sublayer}.{module}.{out}", width, rows))
            return Block(after_norm(f"{sublayer}.layer_norm", names, rows, activation), back)

        def self_attention(layer: str) -> Block:
            return block(f"{layer}.0", "SelfAttention", ["q", "k", "v"])

        def feed_forward(sublayer: str) -> Block:
            gates = ["wi_0", "wi_1"] if shape.feed_forward_proj.startswith("gated") else ["wi"]
            return block(sublayer, "DenseReluDense", gates, shape.feed_forward_proj)

        def bias(stack: str) -> Tensor:
            name = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"
            table = tensor(name, shape.relative_attention_num_buckets, shape.num_heads)
            return table[position_buckets(shape, bidirectional=stack == "encoder")].to(ops.device)

        encoder = [f"encoder.block.{i}.layer" for i in range(shape.num_layers)]
        decoder = [f"decoder.block.{i}.layer" for i in range(shape.num_decoder_layers or shape.num_layers)]
        self._encoder = [(self_attention(layer), feed_forward(f"{layer}.1")) for layer in encoder]
        self._decoder = [
            (self_attention(layer), block(f"{layer}.1", "EncDecAttention", ["q"]), feed_forward(f"{layer}.2"))
            for layer in decoder
        ]
        self._prompt_kv = [
            after_norm("encoder.final_layer_norm", [f"{layer}.1.EncDecAttention.{name}" for name in "kv"], inner)
            for layer in decoder
        ]
        self._encoder_bias, self._decoder_bias = bias("encoder"), bias("decoder")
        self._no_bias = torch.zeros(1, shape.num_heads, device=ops.device)
        last_norm = (tensor("decoder.final_layer_norm", width) * shape.output_scale).to(ops.device)
        self._embeddings = head = tensor("shared", self.vocab_size, width).to(ops.device)
        # A separate head is used whenever one was saved: transformers marks mT5's as tied regardless.
        if "lm_head.weight" in weights:
            head = tensor("lm_head", self.vocab_size, width).to(ops.device)
        self._head = Head(last_norm, shape.layer_norm_epsilon, head)
        self._first_encoder_qkv = self._by_token(self._encoder[0][0].into)
        self._first_decoder_qkv = self._by_token(self._decoder[0][0].into)

    def _by_token(self, matrix: Layer) -> Callable[[Tensor], Tensor]:
        """A stack's first product depends on the token alone, so a small vocabulary has it in a table."""
        eps, embeddings = self.shape.layer_norm_epsilon, self._embeddings
        if self.vocab_size * self.kv_width > _MAX_TABLE_FLOATS:
            return lambda tokens: matrix(embeddings.index_select(0, tokens), eps)
        return partial(matrix(embeddings, eps).index_select, 0)

    @property
    def kv_bytes_per_token(self) -> int:
        """What the decoder holds for each token of a prompt or an answer."""
        return self.kv_width * len(self._decoder) * self.ops.dtype.itemsize

    def _feed_forward(self, x: Tensor, block: Block) -> None:
        block.out.add_to(x, block.into(x, self.shape.layer_norm_epsilon))

    def _keys(self, counts: list[int]) -> Keys:
        count_G = torch.tensor(counts, device=self.ops.device)
        return Keys(count_G.cumsum(0) - count_G, count_G, max(counts))

    def encode(self, tokens_T: Tensor, groups: list[list[int]]) -> Memory:
        """Read packed prompts, one group at a time. A group lists the lengths of its prompts."""
        eps, ops = self.shape.layer_norm_epsilon, self.ops
        prompts = [ops.cache(len(tokens_T), self.kv_width) for _ in self._decoder]
        done = 0
        for counts in groups:
            part, keys = slice(done, done := done + sum(counts)), self._keys(counts)
            x = self._embeddings.index_select(0, tokens_T[part])
            for layer, (attention, feed_forward) in enumerate(self._encoder):
                qkv = attention.into(x, eps) if layer else self._first_encoder_qkv(tokens_T[part])
                attention.out.add_to(x, ops.attend_all(qkv, keys, self._encoder_bias, self.shape.d_kv))
                self._feed_forward(x, feed_forward)
            for prompt_kv, project in zip(prompts, self._prompt_kv, strict=True):
                prompt_kv[part] = project(x, eps)
        lengths = [count for counts in groups for count in counts]
        return Memory(ops, prompts, self._keys(lengths), ops.cache_bytes // self.kv_bytes_per_token)

    def step(self, memory: Memory, feed: Feed, tokens_BC: Tensor, allowed_BC: Tensor) -> Tensor:
        """Read each row's latest tokens, and give the logits of its allowed next ones."""
        eps, ops, head_width = self.shape.layer_norm_epsilon, self.ops, self.shape.d_kv
        place_R, keys, prompt_keys = memory.add(feed)
        x = self._embeddings.index_select(0, feed.token_R)
        layers = zip(self._decoder, memory.answers, memory.prompts, strict=True)
        for layer, ((attention, cross, feed_forward), answer_kv, prompt_kv) in enumerate(layers):
            qkv = attention.into(x, eps) if layer else self._first_decoder_qkv(feed.token_R)
            cache = answer_kv.flatten(0, 1)
            cache.index_copy_(0, place_R, qkv[:, -self.kv_width :].to(cache.dtype))
            if feed.earlier and layer == len(self._decoder) - 1:  # Earlier tokens are only wanted as keys.
                latest = slice(len(tokens_BC))
                x, qkv, keys, prompt_keys = x[latest], qkv[latest], keys.of(latest), memory.prompt_keys
            attention.out.add_to(x, ops.attend_last(qkv, cache, keys, self._decoder_bias, head_width))
            q = cross.into(x, eps)
            cross.out.add_to(x, ops.attend_last(q, prompt_kv, prompt_keys, self._no_bias, head_width))
            self._feed_forward(x, feed_forward)
        return ops.score_tokens(x, self._head, tokens_BC, allowed_BC)
