// Attention for real queries over the keys that they may see. Padding and masked keys cost nothing.

#include <vector>

#include "vectors.h"

namespace {

constexpr float HIDDEN = -1e4;  // a bias below this masks its key
constexpr Size TOGETHER = 8;  // tokens; neighbours mostly read the same keys, so they take each head together
constexpr Size USUAL_WIDTH = 64;

// In place. `count` is a whole number of vectors. If all are minus infinity, all become 0.
void softmax(float* scores, Size count) {
    float most = std::max(largest(scores, count), -1e30f);
    Floats sums = {};
    for (Size i = 0; i < count; i += LANES) {
        Floats shares = exponential(load(scores + i) - most);
        store(scores + i, shares);
        sums += shares;
    }
    float factor = 1 / std::max(sum_of(sums), 1.f);
    for (Size i = 0; i < count; i += LANES) store(scores + i, load(scores + i) * factor);
}

struct Visible {
    std::vector<Size> offsets;
    std::vector<float> scores;  // at first the bias
    Size count = 0;
};

// With a FIXED width, the query and the sum stay in registers.
template <Size FIXED>
void attend_once(const float* query, const float* keys, const float* values, Visible& visible, Size any_width,
                 float scale, float* output) {
    const Size width = FIXED ? FIXED : any_width, count = visible.count, padded = (count + LANES - 1) / LANES * LANES;
    const Size* offsets = visible.offsets.data();
    float* scores = visible.scores.data();
    float own[FIXED + 1] = {};
    if (FIXED) query = std::copy_n(query, FIXED, own) - FIXED;
    for (Size key = 0; key < count; key++) {
        for (Size i = 0; i < width; i += 16) __builtin_prefetch(values + offsets[key] + i);
        scores[key] += dot(query, keys + offsets[key], width) * scale;
    }
    std::fill(scores + count, scores + padded, -INFINITY);
    softmax(scores, padded);
    if constexpr (FIXED) {
        Floats sums[FIXED / LANES] = {};
        for (Size key = 0; key < count; key++) {
            for (Size i = 0; i < FIXED / LANES; i++) sums[i] += load(values + offsets[key] + i * LANES) * scores[key];
        }
        for (Size i = 0; i < FIXED / LANES; i++) store(output + i * LANES, sums[i]);
    } else {
        std::fill_n(output, width, 0.f);
        for (Size key = 0; key < count; key++) {
            for (Size i = 0; i < width; i++) output[i] += values[offsets[key] + i] * scores[key];
        }
    }
}

}  // namespace

// `queries` and `outputs` are tokens × heads × width, and `places` says where each token stands in rows × `row_queries`.
// `keys` and `values` are rows × heads × any length × width, and `bias` is rows × heads × `row_queries` × `length`; all
// have the strides given. A row's keys are its first `length`, or those that `columns` (rows × `length`) lists.
extern "C" void attend(const float* queries, const Size* places, const float* keys, const float* values,
                       const Size* columns, const float* bias, float* outputs, Size tokens, Size row_queries, Size heads,
                       Size width, Size length, Size row_stride, Size head_stride, Size key_stride, Size bias_row_stride,
                       Size bias_head_stride, Size bias_query_stride, Size bias_key_stride, double scale, Size threads) {
    auto* attend_with = width == USUAL_WIDTH ? attend_once<USUAL_WIDTH> : attend_once<0>;
#pragma omp parallel num_threads(threads) if (tokens * heads * width * length >= WORTH_THREADS)
    {
        Visible visible{std::vector<Size>(length), std::vector<float>(length + LANES)};
#pragma omp for schedule(guided) collapse(2)
        for (Size first = 0; first < tokens; first += TOGETHER) {
            for (Size head = 0; head < heads; head++) {
                for (Size token = first; token < std::min(first + TOGETHER, tokens); token++) {
                    Size row = places[token] / row_queries, query = places[token] % row_queries, count = 0;
                    const float* added = bias + row * bias_row_stride + head * bias_head_stride + query * bias_query_stride;
                    for (Size key = 0; key < length; key++) {
                        visible.offsets[count] = (columns ? columns[row * length + key] : key) * key_stride;
                        visible.scores[count] = added[key * bias_key_stride];
                        count += !(added[key * bias_key_stride] < HIDDEN);
                    }
                    visible.count = count;
                    Size start = row * row_stride + head * head_stride, own = (token * heads + head) * width;
                    attend_with(queries + own, keys + start, values + start, visible, width, scale, outputs + own);
                }
            }
        }
    }
}
