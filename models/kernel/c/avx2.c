#ifdef __x86_64__
#include "avx2.h"

#define NAMED(name) name##_avx2
enum { TILE_ROWS = 5, TILE_VECTORS = 2, DOT_OFFSET = 128 };

// Pairs of products are added in 16 bits. They cannot overflow if each pair of inputs has an 8-bit sum.
#define BOUNDS_PAIRS

INLINE ints dot(ints sums, ints weights, ints inputs) {
    const __m256i pairs = _mm256_maddubs_epi16((__m256i)weights, (__m256i)inputs);
    sums += (ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
    __asm__("" : "+x"(sums));  // or the compiler reorders the sums, and runs out of registers
    return sums;
}

#include "operations.h"
#endif
