"""Matrix products in 8-bit integers on x86. oneDNN's take 1.7 times as long with AVX2, and 8 times for one sentence.

An instruction multiplies a *word*, four unsigned bytes of a token, with four signed bytes of each of several rows of
weights. Without VNNI it adds the products in 16 bits, and widening those sums costs as much as multiplying. So they are
widened only once in a *run* of words. The scales keep the norms of each run so small that, by Cauchy and Schwarz, no
sum can overflow.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import prange
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic
from numpy import float32, int32, int64, uint64
from torch import Tensor

from dynfact.kernels.compiling import compiled, inlined


class _Instructions(NamedTuple):
    lanes: int
    """Words in a vector."""
    multiply: str
    widen: str = ""
    """Empty if `multiply` adds to sums of 32 bits itself."""


_BY_FEATURE = {
    "+avx512vnni": _Instructions(16, "avx512.vpdpbusd.512"),
    "+avx512bw": _Instructions(16, "avx512.pmaddubs.w.512", "avx512.pmaddw.d.512"),
    "+avxvnni": _Instructions(8, "avx512.vpdpbusd.256"),
    "+avx2": _Instructions(8, "avx2.pmadd.ub.sw", "avx2.pmadd.wd"),
}
_FEATURES = (get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES).split(",")
_USABLE = [own for feature, own in _BY_FEATURE.items() if feature in _FEATURES]
IS_SUPPORTED = bool(_USABLE)
_LANES, _MULTIPLY, _WIDEN = _USABLE[0] if _USABLE else _BY_FEATURE["+avx2"]

# A tile is so many tokens by so many vectors of outputs: as many as leave registers for their sums.
_TOKENS, _VECTORS = 5, _LANES // 4
_COLUMNS = _VECTORS * _LANES
_RUN = 64  # bytes
_IS_NARROW = bool(_WIDEN)
# Two products are added with saturation. Rounding a run adds at most 4 to its norm, and 160 × 204 fits 16 bits.
_LARGEST_WEIGHT, _WEIGHT_NORM, _INPUT_NORM = (63, 156, 200) if _IS_NARROW else (127, np.inf, np.inf)


class RoundedWeights:
    """A linear layer. Its inputs are multiplied by `factors` (width), and its weights divided by them.

    The byte `zero` stands for an input of 0.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, factors: Tensor, zero: int) -> None:
        self._outputs, self._width = weight.shape
        assert factors.shape == (self._width,)
        blocks, runs = -(-self._outputs // _COLUMNS), -(-self._width // _RUN)
        self._factors, self._zero = factors.numpy(), zero
        self._words = np.zeros((blocks, runs * _RUN // 4, _COLUMNS), int32)
        self._starts = np.zeros((blocks, runs if _IS_NARROW else 1, _COLUMNS), int32)
        """Where the sums begin: below 0 by what the inputs' zeros will add. One of 16 bits may wrap around."""
        self._scales, self._bias = np.zeros((2, blocks * _COLUMNS), float32)
        self._bias[: self._outputs] = 0 if bias is None else bias.detach().float().numpy()
        rows = weight.detach().float().contiguous().numpy()
        _pack(rows, 1 / self._factors, zero, self._words, self._starts, self._scales)

    def __call__(self, states: Tensor) -> Tensor:
        if states.shape[-1] != self._width:
            raise ValueError(f"states of shape {tuple(states.shape)} do not fit weights for {self._width} inputs")
        rows = np.ascontiguousarray(states.detach().float().numpy()).reshape(-1, self._width)
        outputs = torch.empty(*states.shape[:-1], self._outputs, dtype=torch.float32)
        weights = self._words, self._starts, self._scales, self._bias
        _multiply(rows, self._factors, self._zero, *weights, outputs.numpy().reshape(-1, self._outputs))
        return outputs


@inlined
def _round(values: Any, factors: Any, levels: int, most_norm: float, zero: int, rounded: Any) -> Any:
    """Fill `rounded`, and return what 1 stands for there, which is not a number if one of the values is none."""
    # Without its sign, a float's bits are in the order of its size, and integers have a vector maximum.
    bits, squares = int32(0), float32(1e-30)
    for i in range(len(values)):
        bits = max(bits, int32(float32(values[i] * factors[i]).view(int32) & 0x7FFFFFFF))
    for start in range(0, len(values) if _IS_NARROW else 0, _RUN):
        own = float32(0)
        for j in range(uint64(start), uint64(min(start + _RUN, len(values)))):
            own += (values[j] * factors[j]) ** 2
        squares = max(squares, own)
    peak: Any = int32(bits).view(float32)
    steps = float32(min(levels / max(peak, 1e-30), most_norm / np.sqrt(squares))) if peak < np.inf else float32(0)
    for i in range(len(values)):
        rounded[i] = int32(values[i] * factors[i] * steps + float32(256.5)) + (zero - 256)
    return float32(1) / steps if steps > 0 else float32(np.nan)


@compiled
def _pack(weight: Any, factors: Any, zero: int, words: Any, starts: Any, scales: Any) -> None:
    for row in prange(len(weight)):
        block, column, own = int64(row) // _COLUMNS, int64(row) % _COLUMNS, np.zeros(4 * words.shape[1], np.int8)
        scales[row] = _round(weight[row], factors, _LARGEST_WEIGHT, _WEIGHT_NORM, 0, own)
        own_words, each = own.view(int32), words.shape[1] // starts.shape[1]
        for run in range(starts.shape[1]):
            low = high = 0
            for word in range(run * each, run * each + each):
                words[block, word, column] = own_words[word]
                low -= zero * (own[4 * word] + own[4 * word + 1])
                high -= zero * (own[4 * word + 2] + own[4 * word + 3])
            starts[block, run, column] = low & 0xFFFF | high << 16 if _IS_NARROW else low + high


@compiled
def _multiply(
    states: Any, factors: Any, zero: int, words: Any, starts: Any, scales: Any, bias: Any, outputs: Any
) -> None:
    tokens, count = outputs.shape
    inputs, sizes = np.empty((tokens + _TOKENS, words.shape[1]), int32), np.empty(tokens, float32)
    for token in prange(tokens):  # what is left unwritten meets weights of 0, or gives sums that nobody reads
        sizes[token] = _round(states[token], factors, 255 - zero, _INPUT_NORM, zero, inputs[token].view(np.uint8))
    for block in prange(len(words)):
        sums, left = np.empty((_TOKENS, _COLUMNS), int32), uint64(block * _COLUMNS)
        for first in range(0, tokens, _TOKENS):
            _tile(inputs, first, words, starts, int64(block), sums)
            for row in range(uint64(min(_TOKENS, tokens - first))):
                own = uint64(first) + row
                for i in range(uint64(min(_COLUMNS, count - int64(left)))):
                    outputs[own, left + i] = float32(sums[row, i]) * sizes[own] * scales[left + i] + bias[left + i]


@intrinsic
def _tile(_: Any, inputs: Any, first: Any, words: Any, starts: Any, block: Any, sums: Any) -> Any:
    """Fill `sums` for the tokens from `first` on and one block of weights. No compiler finds these instructions."""

    def generate(context: Any, code: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        inputs, words, starts, sums = (
            context.make_array(signature.args[i])(context, code, arguments[i]) for i in (0, 2, 3, 5)
        )
        first, block, size = arguments[1], arguments[4], arguments[1].type
        depth, runs = code.extract_value(words.shape, 1), code.extract_value(starts.shape, 1)
        ints, shorts, octets = (ir.VectorType(ir.IntType(bits), _LANES * 32 // bits) for bits in (32, 16, 8))
        kind, zero = shorts if _IS_NARROW else ints, ir.IntType(32)(0)
        places = [(token, vector) for token in range(_TOKENS) for vector in range(_VECTORS)]

        def call(name: str, result: Any, *values: Any) -> Any:
            declared = ir.FunctionType(result, [value.type for value in values])
            return code.call(cgutils.get_or_insert_function(code.module, declared, f"llvm.{name}"), values)

        def index(row: Any, length: Any, column: Any) -> Any:
            return code.add(code.mul(row, length), column)

        def vector_at(array: Any, row: Any, vector: int) -> Any:
            return code.bitcast(
                code.gep(array.data, [index(row, size(_COLUMNS), size(vector * _LANES))]), ints.as_pointer()
            )

        def added(total: Any, word: Any, weights: Any) -> Any:
            if not _IS_NARROW:
                return call(f"x86.{_MULTIPLY}", ints, total, word, weights)
            return code.add(
                total, call(f"x86.{_MULTIPLY}", shorts, *(code.bitcast(own, octets) for own in (word, weights)))
            )

        totals = {place: cgutils.alloca_once_value(code, ints(None)) for place in places}
        with cgutils.for_range(code, runs) as run:
            begun = [
                code.load(vector_at(starts, index(block, runs, run.index), own), align=4) for own in range(_VECTORS)
            ]
            partial = {place: cgutils.alloca_once_value(code, code.bitcast(begun[place[1]], kind)) for place in places}
            each = size(_RUN // 4) if _IS_NARROW else depth
            with cgutils.for_range(code, each) as step:
                row = index(block, depth, column := index(run.index, each, step.index))
                weights = [code.load(vector_at(words, row, vector), align=4) for vector in range(_VECTORS)]
                ahead = code.bitcast(vector_at(words, code.add(row, depth), 0), cgutils.voidptr_t)  # the next block
                call("prefetch.p0", ir.VoidType(), ahead, *map(zero.type, (0, 2, 1)))
                for token, vector in places:
                    word = code.load(code.gep(inputs.data, [index(code.add(first, size(token)), depth, column)]))
                    word = code.shuffle_vector(code.insert_element(ints(None), word, zero), ints(None), ints(None))
                    code.store(added(code.load(partial[token, vector]), word, weights[vector]), partial[token, vector])
            for place in places:
                own = code.load(partial[place])
                own = call(f"x86.{_WIDEN}", ints, own, shorts([1] * shorts.count)) if _IS_NARROW else own
                code.store(code.add(code.load(totals[place]), own), totals[place])
        for token, vector in places:
            code.store(code.load(totals[token, vector]), vector_at(sums, size(token), vector), align=4)

    return numba.void(inputs, first, words, starts, block, sums), generate
