// For any CPU: the compiler maps these 128-bit vectors to what there is.
#define NAMED(name) name##_portable
#define TARGET
#define LANES 4
#include "vectors.h"

enum { TILE_ROWS = 4, TILE_VECTORS = 2, DOT_OFFSET = 0 };
typedef int16_t shorts __attribute__((vector_size(4 * LANES)));

INLINE floats multiply_add(floats a, floats b, floats sum) { return a * b + sum; }

INLINE floats from_halves(const uint16_t *at) {
    const ints bits = __builtin_convertvector(*(const halves *)at, ints);
    return (floats)((ints)((floats)((bits & 0x7fff) << 13) * 0x1p112f) | (bits & 0x8000) << 16);
}

INLINE ints dot(ints sums, ints weights, ints inputs) {
    const shorts w = (shorts)weights ^ (int16_t)0x8080, x = (shorts)inputs;
    const ints pairs = (ints)((w >> 8) * (x >> 8) + (w << 8 >> 8) * (x << 8 >> 8));
    return sums + (pairs >> 16) + (pairs << 16 >> 16);
}

#include "operations.h"
