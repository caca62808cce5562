#ifdef __x86_64__
#include <immintrin.h>

#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")))
#define LANES 16
#include "vectors.h"

enum { TILE_ROWS = 6, TILE_VECTORS = 4, DOT_OFFSET = 128 };

INLINE floats multiply_add(floats a, floats b, floats sum) { return _mm512_fmadd_ps(a, b, sum); }
INLINE floats from_halves(const uint16_t *at) { return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)at)); }

INLINE ints dot(ints sums, ints weights, ints inputs) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(inputs));  // GCC spills around the intrinsic
    return sums;
}

#include "operations.h"
#endif
