#if defined(__x86_64__) && __has_include(<avxvnniintrin.h>)  // which compilers before 2021 lack
#include "avx2.h"

#define NAMED(name) name##_avxvnni
enum { TILE_ROWS = 6, TILE_VECTORS = 2, DOT_OFFSET = 128 };

INLINE ints dot(ints sums, ints weights, ints inputs) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(weights), "x"(inputs));
    return sums;
}

#include "operations.h"
#endif
