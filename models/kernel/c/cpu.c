// The instruction sets that this CPU and its operating system can run, fastest first.
#include "kernel.h"

#ifdef __x86_64__
#include <cpuid.h>
#define HAS __builtin_cpu_supports

EXPORTED const char *instruction_sets(void) {
    unsigned features = 0, unused;
    if (!HAS("avx2") || !HAS("fma")) return "portable";
    __get_cpuid_count(7, 1, &features, &unused, &unused, &unused);
    const int has_vnni = features >> 4 & 1;
    if (HAS("avx512vnni") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
        return has_vnni ? "avx512 avxvnni avx2 portable" : "avx512 avx2 portable";
    return has_vnni ? "avxvnni avx2 portable" : "avx2 portable";
}

#else
EXPORTED const char *instruction_sets(void) { return "portable"; }
#endif
