import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from llvmlite import ir
from numba import njit

from absa_batch.extract import int8, rounding, tiles
from absa_batch.extract.int8 import Int8Matrix, Int8Ops
from absa_batch.extract.ops import Keys, choose_ops

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 is for x86")

PRODUCTS = {"onednn": None} | {name: tile for name, tile in int8._TILES.items() if name in int8._features()}


@pytest.mark.parametrize("name", PRODUCTS)
def test_the_largest_products_do_not_overflow(monkeypatch, name):
    monkeypatch.setattr(int8, "_best_tile", lambda *_: PRODUCTS[name])
    torch.manual_seed(0)
    # Weights that point the same way as an input reach the bound on a sum, whole or in one half of each run.
    halves = (torch.arange(328) // 2 % 2).float()
    x = torch.cat(
        [torch.ones(1, 328), halves[None], 1 - halves[None], torch.randn(13, 328), torch.randn(8, 328).sign()]
    )
    x = torch.cat([x, torch.randn(7, 328) ** 5, torch.eye(328)[:2].sum(0, keepdim=True)])
    x = torch.cat([x, -x])
    weights, steps = rounding.round_weights(x.numpy())
    rows, scales = np.empty(x.shape, np.uint8), np.empty(len(x), "f")
    rounding.round_rows(x.numpy(), 0.0, rows, scales)
    exact = (rows.astype(int) - rounding.ZERO_POINT) @ weights.T * scales[:, None] * steps
    np.testing.assert_allclose(Int8Matrix(x)(x), exact, rtol=1e-5)
    np.testing.assert_allclose(exact.diagonal(), (x * x).sum(1), rtol=0.05)


def test_nor_do_they_when_onednn_is_held_to_avx2():
    test = f"{__file__}::test_the_largest_products_do_not_overflow"
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.run([sys.executable, "-m", "pytest", "-q", test], env=env, check=False).returncode == 0


def test_norm_and_residual_are_fused_correctly():
    torch.manual_seed(0)
    weight, x = torch.randn(32, 64) / 8, torch.cat([torch.randn(5, 64) * 30, torch.zeros(1, 64)])
    normed = torch.nn.functional.rms_norm(x, (64,), eps=1e-6)
    torch.testing.assert_close(Int8Matrix(weight)(x, 1e-6), normed @ weight.T, atol=0.08, rtol=0)
    total = torch.ones(6, 32)
    Int8Matrix(weight).add_to(total, normed)
    torch.testing.assert_close(total, 1 + normed @ weight.T, atol=0.08, rtol=0)


def test_every_product_of_this_processor_gives_the_same_numbers(monkeypatch):
    torch.manual_seed(0)
    weight, x, results = torch.randn(96, 112), torch.randn(79, 112), []
    for tile in PRODUCTS.values():
        monkeypatch.setattr(int8, "_best_tile", lambda *_, tile=tile: tile)
        results.append(Int8Matrix(weight)(x))
    for result in results[1:]:
        torch.testing.assert_close(result, results[0], atol=1e-5, rtol=1e-6)


@pytest.mark.parametrize("tile", [tiles.AVX_VNNI, tiles.AVX512_VNNI])
def test_vnni_tiles_are_exact_with_their_instruction_spelled_out(monkeypatch, tile):
    def spelled(builder, _, lanes, total, unsigned, signed):
        wide = ir.VectorType(ir.IntType(32), unsigned.type.count)
        products = builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide))
        for i in range(4):
            total = builder.add(total, builder.shuffle_vector(products, products, lanes([*range(i, wide.count, 4)])))
        return total

    real = tiles.call_llvm
    monkeypatch.setattr(tiles, "call_llvm", lambda *args: (spelled if "vpdpbusd" in args[1] else real)(*args))
    rng, out = np.random.default_rng(0), np.ones((77, 96), "f")
    weights, x = rng.integers(-127, 128, (96, 48), np.int8), rng.integers(0, 256, (77 + -77 % tile.rows, 48), np.uint8)
    uncached = njit(tiles.product(tile).py_func)
    uncached(
        tiles.pack(weights, tile), tiles.starts(weights, tile), np.ones(96, "f"), x, np.ones(77, "f"), out, tiles.ADD
    )
    assert np.array_equal(out, 1 + (x[:77].astype(int) - rounding.ZERO_POINT) @ weights.T)


@pytest.mark.parametrize(("heads", "head_width"), [(6, 32), (12, 64), (3, 6)])
@given(counts=st.lists(st.integers(1, 40), min_size=1, max_size=4), scale=st.sampled_from([0.1, 3]))
def test_attention_kernels_equal_plain_torch(heads, head_width, counts, scale):
    torch.manual_seed(0)
    count, plain = torch.tensor(counts), choose_ops("cpu", "fp32")
    keys, bias = Keys(count.cumsum(0) - count, count, max(counts)), torch.randn(21, heads) * 5
    qkv = torch.randn(sum(counts), 3 * heads * head_width) * scale
    found, expected = (ops.attend_all(qkv, keys, bias, head_width) for ops in (Int8Ops(), plain))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)

    q, kv = qkv[: len(counts)], qkv[:, heads * head_width :].bfloat16()
    expected = plain.attend_last(q, kv.float(), keys, bias, head_width)
    torch.testing.assert_close(Int8Ops().attend_last(q, kv, keys, bias, head_width), expected, atol=1e-3, rtol=1e-3)


def test_the_gelu_kernel_equals_plain_torch():
    torch.manual_seed(0)
    y = torch.randn(4, 96) * torch.tensor([[0], [1], [10], [1e4]])
    expected = choose_ops("cpu", "fp32").activate(y, "gated-gelu")
    torch.testing.assert_close(Int8Ops().activate(y, "gated-gelu"), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_gate_inside_the_product_equals_one_after_it(monkeypatch, name):
    monkeypatch.setattr(int8, "_best_tile", lambda *_: PRODUCTS[name])
    torch.manual_seed(0)
    weight, x = torch.randn(128, 40), torch.randn(11, 40)
    gate, value = Int8Matrix(weight)(x, 1e-6).chunk(2, dim=1)
    torch.testing.assert_close(Int8Ops().activated(weight, "gated-relu")(x, 1e-6), gate.relu() * value)


def test_kernels_that_separate_processes_cached_load_together(tmp_path):
    code = (
        "import sys, numpy as np; from absa_batch.extract.attention import all_to_all\n"
        "for heads in map(int, sys.argv[1:]):\n"
        "    x, one = np.ones((1, heads * 24), 'f'), np.ones(1, int)\n"
        "    out = all_to_all(heads, 8)(x, one, np.zeros((1, heads), 'f'))\n"
        "    assert out.shape == (1, heads * 8) and np.allclose(out, 1)"
    )
    for shapes in ("2", "3", "232"):
        subprocess.run(
            [sys.executable, "-c", code, *shapes], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True
        )
