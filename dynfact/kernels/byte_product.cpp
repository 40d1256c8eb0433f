// Matrix products in 8-bit integers. Each token and each row of weights has its own scale.
//
// Without VNNI, a processor adds products of bytes in 16 bits, and widening those sums costs as much as multiplying.
// So they are widened only once in a run of words. A word's first two bytes go to one sum and its last two to another.
// The scales keep the norms of each such half of a run so small that, by Cauchy and Schwarz, no sum can overflow.

#include "product.h"

namespace {

constexpr Size RUN = 32;  // words
using Shorts = uint16_t __attribute__((vector_size(4 * LANES)));

#ifdef __AVX512VNNI__
constexpr float LARGEST_WEIGHT = 127, WEIGHT_NORM = INFINITY, INPUT_NORM = INFINITY;
#else
constexpr float LARGEST_WEIGHT = 63;  // two products are added with saturation
constexpr float WEIGHT_NORM = 156, INPUT_NORM = 200;
static_assert((WEIGHT_NORM + 4) * (INPUT_NORM + 4) < 32768, "rounding 64 numbers adds at most 4 to their norm");
#endif

#ifdef __AVX512F__
Ints widened(Shorts sums) { return Ints(_mm512_madd_epi16(__m512i(sums), _mm512_set1_epi16(1))); }
#else
Ints widened(Shorts sums) { return Ints(_mm256_madd_epi16(__m256i(sums), _mm256_set1_epi16(1))); }
#endif

// These are in assembly because, given intrinsics, compilers multiply far ahead and run out of registers.
inline Shorts add_product(Shorts sums, Ints inputs, Ints weights) {
    Shorts pairs;
    asm volatile("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0" : "+v"(sums), "=&v"(pairs) : "v"(inputs), "v"(weights));
    return sums;
}

inline Ints add_product(Ints sums, Ints inputs, Ints weights) {
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(inputs), "v"(weights));
    return sums;
}

template <class Sums, int USED>
inline void add_words(Sums (&sums)[ROWS][USED], const float* panel, const int32_t* const* weights, Size start, Size end,
                      const int32_t* next_tile) {
    for (Size k = start; k < end; k++) {
        __builtin_prefetch(next_tile + k * ROWS, 0, 2);
        EACH_IN_TILE(r, v, USED) {
            sums[r][v] = add_product(sums[r][v], load<Ints>(panel + k * PANEL + v * LANES), Ints{} + weights[r][k]);
        }
    }
}

struct Extent {
    float least = 0, most = 1e-20f, norm = 1e-20f;  // the norm is the largest of any half of a run
    bool is_finite = true;

    Extent(const float* values, Size count) {
        float low = least, high = most;
#pragma omp simd reduction(min : low) reduction(max : high)
        for (Size i = 0; i < count; i++) {
            low = values[i] < low ? values[i] : low;
            high = values[i] > high ? values[i] : high;
        }
        least = low, most = high;
        for (Size start = 0; start < count; start += 4 * RUN) {
            Size i = start, end = std::min(start + 4 * RUN, count);
            Floats squares = {};
            for (; i + LANES <= end; i += LANES) squares += load(values + i) * load(values + i);
            float halves[2] = {};
            for (int lane = 0; lane < LANES; lane++) halves[lane / 2 % 2] += squares[lane];
            for (; i < end; i++) halves[i / 2 % 2] += values[i] * values[i];
            norm = std::max(norm, std::sqrt(std::max(halves[0], halves[1])));
            is_finite &= std::isfinite(halves[0] + halves[1]);
        }
    }
};

Size words_for(Size width) { return (width + 3) / 4; }
Size runs_for(Size width) { return (words_for(width) + RUN - 1) / RUN; }

struct InBytes {
    const int32_t* weights;
    const float* row_scales;
    const int32_t* run_sums;  // rows × runs: the weights' sum in each half, as two 16-bit numbers
    Size width, depth = words_for(width), runs = runs_for(width);
    float token_scales[TOKENS_AT_ONCE] = {};
    int32_t token_zeros[TOKENS_AT_ONCE] = {};  // inputs are unsigned, and this byte stands for 0

    void lay_out(const float* inputs, Size first, Size tokens, float* panel) {
        std::vector<float> words(tokens * depth);
        for (Size token = 0, count = width; token < tokens; token++) {
            const float* values = inputs + token * count;
            Extent extent(values, count);
            float steps = std::min(254 / (extent.most - extent.least), INPUT_NORM / extent.norm);
            token_scales[first + token] = extent.is_finite ? 1 / steps : NAN;
            if (!extent.is_finite) continue;
            float zero = std::ceil(-extent.least * steps);
            token_zeros[first + token] = int32_t(zero);
            auto* bytes = reinterpret_cast<uint8_t*>(&words[token * depth]);
#pragma omp simd
            for (Size i = 0; i < count; i++) bytes[i] = uint8_t(int32_t(values[i] * steps + (zero + 0.5f)));
        }
        transpose(words.data(), depth, panel, PANEL, tokens, depth);
    }

    template <int USED>
    void multiply(const float* panel, Size first, const Size* rows, Floats (&results)[ROWS][USED]) const {
        const int32_t* own[ROWS];
        for (int r = 0; r < ROWS; r++) own[r] = weights + rows[r] * depth;
        Ints sums[ROWS][USED] = {};
        add_rows(sums, panel, own, token_zeros + first, rows);
        EACH_IN_TILE(r, v, USED) {
            Floats scales = load(token_scales + first + v * LANES) * row_scales[rows[r]];
            results[r][v] = __builtin_convertvector(sums[r][v], Floats) * scales;
        }
    }

    // Each sum starts below 0 by what the inputs' zeros will add to it. One of 16 bits may wrap around on the way.
    template <int USED>
    __attribute__((noinline)) void add_rows(Ints (&sums)[ROWS][USED], const float* panel, const int32_t* const* own,
                                            const int32_t* zeros, const Size* rows) const {
#ifdef __AVX512VNNI__
        int32_t totals[ROWS] = {};
        for (int r = 0; r < ROWS; r++) {
            auto* halves = reinterpret_cast<const int16_t*>(run_sums + rows[r] * runs);
            for (Size half = 0; half < 2 * runs; half++) totals[r] += halves[half];
        }
        Ints whole[ROWS][USED];
        EACH_IN_TILE(r, v, USED) whole[r][v] = -load<Ints>(zeros + v * LANES) * totals[r];
        add_words(whole, panel, own, 0, depth, own[ROWS - 1] + depth);
        EACH_IN_TILE(r, v, USED) sums[r][v] = whole[r][v];
#else
        Shorts both_zeros[USED];
        for (int v = 0; v < USED; v++) both_zeros[v] = -Shorts(load<Ints>(zeros + v * LANES) * 0x10001);
        for (Size run = 0; run < runs; run++) {
            Shorts halves[ROWS][USED];
            EACH_IN_TILE(r, v, USED) halves[r][v] = both_zeros[v] * Shorts(Ints{} + run_sums[rows[r] * runs + run]);
            add_words(halves, panel, own, run * RUN, std::min(run * RUN + RUN, depth), own[ROWS - 1] + depth);
            EACH_IN_TILE(r, v, USED) sums[r][v] += widened(halves[r][v]);
        }
#endif
    }
};

}  // namespace

// `rounded` (rows × 4 × words) and `run_sums` (rows × runs × 2) come filled with zeros.
extern "C" void round_weights(const float* weights, int8_t* rounded, float* scales, int16_t* run_sums, Size width,
                              Size rows, Size threads) {
#pragma omp parallel for num_threads(threads)
    for (Size row = 0; row < rows; row++) {
        const float* values = weights + row * width;
        Extent extent(values, width);
        float steps = std::min(LARGEST_WEIGHT / std::max(extent.most, -extent.least), WEIGHT_NORM / extent.norm);
        scales[row] = extent.is_finite ? 1 / steps : NAN;
        if (!extent.is_finite) continue;
        int8_t* bytes = rounded + row * 4 * words_for(width);
#pragma omp simd
        for (Size i = 0; i < width; i++) bytes[i] = int8_t(int32_t(values[i] * steps + 128.5f) - 128);
        for (Size word = 0; word < words_for(width); word++) {
            int16_t* halves = run_sums + (row * runs_for(width) + word / RUN) * 2;
            halves[0] += bytes[4 * word] + bytes[4 * word + 1];
            halves[1] += bytes[4 * word + 2] + bytes[4 * word + 3];
        }
    }
}

// `weights`, `scales` and `run_sums` are from `round_weights`.
extern "C" void multiply_bytes(const float* inputs, const int32_t* weights, const float* scales, const int32_t* run_sums,
                               const float* bias, float* outputs, Size tokens, Size width, Size rows, Size threads) {
    InBytes kind{weights, scales, run_sums, width};
    multiply(kind, inputs, bias, outputs, tokens, width, rows, threads);
}
