// Vectors of LANES numbers, and what can be done to them without naming an instruction set.
//
// Each .c file of an instruction set defines LANES and TARGET, includes this, and then defines for operations.h:
// NAMED(name), TILE_ROWS and TILE_VECTORS (sums that fit in registers), multiply_add, from_halves, and
// dot(sums, weights, inputs), which adds four products to each lane, of weights that lie DOT_OFFSET too high.
#include <math.h>
#include <string.h>

#include "kernel.h"

#define INLINE TARGET static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16") for
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef uint16_t halves __attribute__((vector_size(2 * LANES), aligned(2), may_alias));

#define AT(pointer) (*(floats *)(pointer))

INLINE floats all(float value) { return value - (floats){0}; }
INLINE floats either(ints mask, floats yes, floats no) { return (floats)((mask & (ints)yes) | (~mask & (ints)no)); }
INLINE floats larger(floats a, floats b) { return either(a > b, a, b); }
INLINE floats magnitude(floats x) { return (floats)((ints)x & 0x7fffffff); }

// Adding this leaves no bits for a fraction, so the sum's low bits are the nearest integer.
#define ROUNDER 0x1.8p23f
INLINE ints nearest(floats x) { return (ints)(x + ROUNDER) - (ints)all(ROUNDER); }

INLINE float total(floats x) {
    float sum = 0;
    for (int i = 0; i < LANES; i++) sum += x[i];
    return sum;
}

INLINE float largest(floats x) {
    float most = x[0];
    for (int i = 1; i < LANES; i++) most = x[i] > most ? x[i] : most;
    return most;
}

// For x <= 0. It is 2^n * e^r, with r small enough for a short series.
INLINE floats exponential(floats x) {
    ints n = nearest(x * 1.44269504f);
    floats r = x - __builtin_convertvector(n, floats) * 0.693147181f;
    floats series = 1 + r * (1 + r * (0.5f + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720))))));
    return either(x > -60, series * (floats)((n + 127) << 23), all(0));
}

INLINE halves to_halves(floats x) {
    floats size = either(magnitude(x) < 65504, magnitude(x), all(65504));
    ints bits = ((ints)(size * 0x1p-112f) + 0x1000) >> 13;
    return __builtin_convertvector(bits | (((ints)x >> 16) & 0x8000), halves);
}

// What RMSNorm multiplies a row by.
INLINE float inverse_rms(const float *row, int64_t width, float eps) {
    floats squares = {0};
    for (int64_t i = 0; i < width; i += LANES) squares += AT(row + i) * AT(row + i);
    return 1 / sqrtf(total(squares) / width + eps);
}
