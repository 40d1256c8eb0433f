// Vectors as wide as the instruction set that this build is for.

#pragma once

#include <immintrin.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __AVX512F__
constexpr int LANES = 16;
#else
constexpr int LANES = 8;
#endif

using Size = int64_t;
constexpr Size WORTH_THREADS = 1 << 15;  // numbers that are read
using Floats = float __attribute__((vector_size(4 * LANES)));
using Ints = int32_t __attribute__((vector_size(4 * LANES)));

template <class Vector = Floats>
inline Vector load(const void* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
}

template <class Vector>
inline void store(void* to, Vector vector) {
    std::memcpy(to, &vector, sizeof vector);
}

inline float sum_of(Floats vector) {
    __m128 quarters[LANES / 4];
    std::memcpy(quarters, &vector, sizeof vector);
    __m128 sum = quarters[0];
    for (int i = 1; i < LANES / 4; i++) sum += quarters[i];
    sum += _mm_movehl_ps(sum, sum);
    return sum[0] + sum[1];
}

inline float dot(const float* first, const float* second, Size count) {
    Floats even = {}, odd = {};
    Size i = 0;
    for (; i + 2 * LANES <= count; i += 2 * LANES) {
        even += load(first + i) * load(second + i);
        odd += load(first + i + LANES) * load(second + i + LANES);
    }
    float sum = sum_of(even + odd);
    for (; i < count; i++) sum += first[i] * second[i];
    return sum;
}

inline float largest(const float* values, Size count) {
    float most = -INFINITY;
#pragma omp simd reduction(max : most)
    for (Size i = 0; i < count; i++) most = values[i] > most ? values[i] : most;
    return most;
}

// For x of at most 0. It is split into a power of two and a small rest, for which a Taylor series is enough.
inline Floats exponential(Floats x) {
    constexpr float LEAST = -80, LOG_2_HIGH = 0.693359375f, LOG_2_LOW = -2.12194440e-4f;
    Ints vanishes = x < LEAST;
    x = vanishes ? Floats{} : x;
    Ints power = __builtin_convertvector(x * float(M_LOG2E) - 0.5f, Ints);
    Floats whole = __builtin_convertvector(power, Floats);
    Floats rest = x - whole * LOG_2_HIGH - whole * LOG_2_LOW;
    Floats series = rest * (1.f / 720) + 1.f / 120;
    for (float term : {1.f / 24, 1.f / 6, 1.f / 2, 1.f, 1.f}) series = series * rest + term;
    return vanishes ? Floats{} : series * Floats((power + 127) << 23);
}
