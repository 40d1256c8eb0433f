// The loops of a matrix product, outputs = inputs × weightsᵀ + bias, for any kind of number.
//
// The weights are read as they are stored. It is the inputs, which are far fewer, that are laid out anew, with one
// token in each lane of a vector. So no token's result depends on the other tokens.

#pragma once

#include <vector>

#include "vectors.h"

// A tile is ROWS of weights by VECTORS of tokens: as many as leave registers for their sums.
constexpr int ROWS = 6, VECTORS = LANES == 16 ? 4 : 2;
// A word is 32 bits of a row: one float, or four bytes. A panel holds depth × PANEL words, for PANEL tokens.
constexpr Size PANEL = VECTORS * LANES;
constexpr Size TOKENS_AT_ONCE = 384;
constexpr Size CHUNK = 24;  // rows of weights that stay in the cache while all tokens pass

// Without this the compiler keeps a tile's sums in memory.
#define EACH_IN_TILE(r, v, used) \
    _Pragma("GCC unroll 8") for (int r = 0; r < ROWS; r++) _Pragma("GCC unroll 4") for (int v = 0; v < used; v++)

inline void transpose(const float* from, Size from_stride, float* to, Size to_stride, Size rows, Size columns) {
    Size whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
    for (Size row = 0; row < whole_rows; row += 4) {
        for (Size column = 0; column < whole_columns; column += 4) {
            __m128 block[4];
            for (int i = 0; i < 4; i++) block[i] = _mm_loadu_ps(from + (row + i) * from_stride + column);
            _MM_TRANSPOSE4_PS(block[0], block[1], block[2], block[3]);
            for (int i = 0; i < 4; i++) _mm_storeu_ps(to + (column + i) * to_stride + row, block[i]);
        }
    }
    for (Size row = 0; row < rows; row++) {
        for (Size column = row < whole_rows ? whole_columns : 0; column < columns; column++) {
            to[column * to_stride + row] = from[row * from_stride + column];
        }
    }
}

// The last panel may need fewer vectors. `tile` is ROWS × PANEL.
template <int USED, class Kind>
void multiply_tile(const Kind& kind, const float* panel, Size first, Size tokens, const Size* rows, const float* bias,
                   float* tile) {
    if constexpr (USED > 1) {
        if (tokens <= (USED - 1) * LANES) return multiply_tile<USED - 1>(kind, panel, first, tokens, rows, bias, tile);
    }
    Floats results[ROWS][USED];
    kind.multiply(panel, first, rows, results);
    EACH_IN_TILE(r, v, USED) store(tile + r * PANEL + v * LANES, results[r][v] + (bias ? bias[rows[r]] : 0));
}

// A `Kind` has a `depth` in words, can `lay_out` tokens as a panel, and can `multiply` a tile.
template <class Kind>
void multiply(Kind& kind, const float* inputs, const float* bias, float* outputs, Size tokens, Size width, Size rows,
              Size threads) {
    thread_local std::vector<Floats> room;
    room.resize(std::max<Size>(room.size(), TOKENS_AT_ONCE / LANES * kind.depth));
    auto* panels = reinterpret_cast<float*>(room.data());
#pragma omp parallel num_threads(threads) if (rows * width >= WORTH_THREADS)
    for (Size start = 0; start < tokens; start += TOKENS_AT_ONCE) {
        Size count = std::min(TOKENS_AT_ONCE, tokens - start);
#pragma omp for
        for (Size first = 0; first < count; first += PANEL) {
            float* panel = panels + first * kind.depth;
            // Lanes without a token are computed too, and stray numbers there could be slow ones.
            if (count - first < PANEL) std::fill_n(panel, PANEL * kind.depth, 0.f);
            kind.lay_out(inputs + (start + first) * width, first, std::min(PANEL, count - first), panel);
        }
#pragma omp for schedule(guided)
        for (Size chunk = 0; chunk < rows; chunk += CHUNK) {
            Size chunk_rows = std::min(CHUNK, rows - chunk), numbers[CHUNK];
            for (Size r = 0; r < CHUNK; r++) numbers[r] = std::min(chunk + r, rows - 1);
            for (Size first = 0; first < count; first += PANEL) {
                Size panel_tokens = std::min(PANEL, count - first);
                float* corner = outputs + (start + first) * rows + chunk;
                for (Size token = 0; token < panel_tokens; token++) __builtin_prefetch(corner + token * rows + CHUNK, 1);
                float tiles[CHUNK * PANEL];
                for (Size r = 0; r < chunk_rows; r += ROWS) {
                    const float* panel = panels + first * kind.depth;
                    multiply_tile<VECTORS>(kind, panel, first, panel_tokens, numbers + r, bias, tiles + r * PANEL);
                }
                transpose(tiles, PANEL, corner, rows, chunk_rows, panel_tokens);
            }
        }
    }
}
