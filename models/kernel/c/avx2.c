#ifdef __x86_64__
#include "avx2.h"

#define NAMED(name) name##_avx2
enum { TILE_ROWS = 4, TILE_VECTORS = 2, DOT_OFFSET = 0 };

// Pairs of products are added in 16 bits. With the weights' signs moved to the inputs, they cannot overflow.
INLINE ints dot(ints sums, ints weights, ints inputs) {
    const __m256i centred = _mm256_xor_si256((__m256i)weights, _mm256_set1_epi8(-128));
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(centred), _mm256_sign_epi8((__m256i)inputs, centred));
    return sums + (ints)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

#include "operations.h"
#endif
