// Matrix products in 32-bit floats.

#include "product.h"

namespace {

struct InFloats {
    const float* weights;
    Size depth;

    void lay_out(const float* inputs, Size /*first*/, Size tokens, float* panel) {
        transpose(inputs, depth, panel, PANEL, tokens, depth);
    }

    template <int USED>
    void multiply(const float* panel, Size /*first*/, const Size* rows, Floats (&results)[ROWS][USED]) const {
        const float* own[ROWS];
        for (int r = 0; r < ROWS; r++) own[r] = weights + rows[r] * depth;
        const float* next_tile = own[ROWS - 1] + depth;
        Floats sums[ROWS][USED] = {};
#pragma GCC unroll 2
        for (Size k = 0; k < depth; k++) {
            __builtin_prefetch(next_tile + k * ROWS, 0, 2);
            EACH_IN_TILE(r, v, USED) sums[r][v] += load(panel + k * PANEL + v * LANES) * own[r][k];
        }
        EACH_IN_TILE(r, v, USED) results[r][v] = sums[r][v];
    }
};

}  // namespace

extern "C" void multiply_floats(const float* inputs, const float* weights, const float* bias, float* outputs,
                                Size tokens, Size width, Size rows, Size threads) {
    InFloats kind{weights, width};
    multiply(kind, inputs, bias, outputs, tokens, width, rows, threads);
}
