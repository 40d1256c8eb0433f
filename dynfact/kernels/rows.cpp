// Work on each row of a matrix, done while that row is in the cache.

#include "vectors.h"

// Layer normalisation. Without a bias it is RMS normalisation, which leaves the mean in.
extern "C" void normalise(const float* inputs, const float* weight, const float* bias, float* outputs, Size rows,
                          Size width, double epsilon, Size threads) {
#pragma omp parallel for num_threads(threads) if (rows * width >= WORTH_THREADS)
    for (Size row = 0; row < rows; row++) {
        const float* input = inputs + row * width;
        float* output = outputs + row * width;
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (Size i = 0; i < width; i++) sum += input[i];
        float mean = bias ? sum / width : 0;
        for (Size i = 0; i < width; i++) output[i] = input[i] - mean;
        float factor = 1 / std::sqrt(dot(output, output, width) / width + float(epsilon));
        for (Size i = 0; i < width; i++) output[i] = output[i] * factor * weight[i] + (bias ? bias[i] : 0);
    }
}

// `scores` is roughly inputs × weightsᵀ + bias. Those within `reach` of their row's best are computed again, exactly.
extern "C" void sharpen(float* scores, const float* inputs, const float* weights, const float* bias, Size rows,
                        Size count, Size width, double reach, Size threads) {
    constexpr Size BLOCK = 128;  // most blocks hold no such score, which is quick to tell
#pragma omp parallel for num_threads(threads) schedule(guided)
    for (Size row = 0; row < rows; row++) {
        float* own = scores + row * count;
        float least = largest(own, count) - float(reach);
        for (Size start = 0; start < count; start += BLOCK) {
            Size end = std::min(start + BLOCK, count);
            int32_t near = 0;
            for (Size i = start; i < end; i++) near += own[i] >= least;
            for (Size i = start; near && i < end; i++) {
                if (own[i] >= least) own[i] = dot(inputs + row * width, weights + i * width, width) + (bias ? bias[i] : 0);
            }
        }
    }
}

// In place.
extern "C" void log_softmax(float* scores, Size rows, Size count, Size threads) {
#pragma omp parallel for num_threads(threads) if (rows * count >= WORTH_THREADS)
    for (Size row = 0; row < rows; row++) {
        float* own = scores + row * count;
        float most = largest(own, count);
        Floats sums = {};
        Size i = 0;
        for (; i + LANES <= count; i += LANES) sums += exponential(load(own + i) - most);
        float sum = sum_of(sums);
        for (; i < count; i++) sum += std::exp(own[i] - most);
        float log_sum = std::log(sum);
        for (i = 0; i < count; i++) own[i] = own[i] - most - log_sum;
    }
}
