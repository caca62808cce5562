// Causal attention over a paged 16-bit cache. A query's sums run in one order, whatever is computed beside it.

enum { QUERIES = 4, SPAN = 2 * LANES };

INLINE uint16_t *keys_in(const Attention *a, int64_t page, int64_t kv_head) {
    return a->pages[page] + (a->layer * a->kv_heads + kv_head) * 2 * PAGE * a->head_width;
}

INLINE uint16_t *values_in(const Attention *a, int64_t page, int64_t kv_head) {
    return keys_in(a, page, kv_head) + PAGE * a->head_width;
}

INLINE float *head_of(const Attention *a, int64_t row, int64_t head) {
    return a->qkv + (row * (a->heads + 2 * a->kv_heads) + head) * a->head_width;
}

INLINE void norm_and_turn(const Attention *a, float *head, const float *norm, const float *turns) {
    const int64_t width = a->head_width, half = width / 2;
    if (norm) {
        const float scale = inverse_rms(head, width, a->eps);
        for (int64_t i = 0; i < width; i += LANES) AT(head + i) *= scale * AT(norm + i);
    }
    for (int64_t i = 0; i < half; i += LANES) {
        floats first = AT(head + i), second = AT(head + half + i), cos = AT(turns + i), sin = AT(turns + half + i);
        AT(head + i) = first * cos - second * sin;
        AT(head + half + i) = second * cos + first * sin;
    }
}

// Gives one kv head and its queries their positions, and writes its keys and values to the cache.
TARGET static void store_head(const void *work, int64_t kv_head) {
    const Attention *a = work;
    const int64_t width = a->head_width, group = a->heads / a->kv_heads;
    for (int64_t row = 0; row < a->count; row++) {
        const int64_t page = (a->start + row) / PAGE, slot = (a->start + row) % PAGE;
        const float *turns = a->turns + row * width, *value = head_of(a, row, a->heads + a->kv_heads + kv_head);
        float *key = head_of(a, row, a->heads + kv_head);
        for (int64_t g = 0; g < group; g++) norm_and_turn(a, head_of(a, row, kv_head * group + g), a->query_norm, turns);
        norm_and_turn(a, key, a->key_norm, turns);
        uint16_t *keys = keys_in(a, page, kv_head), *values = values_in(a, page, kv_head);
        for (int64_t i = 0; i < width; i += LANES) {
            halves narrow = to_halves(AT(key + i));
            for (int lane = 0; lane < LANES; lane++) keys[(i + lane) * PAGE + slot] = narrow[lane];
            *(halves *)(values + slot * width + i) = to_halves(AT(value + i));
        }
    }
}

// sums[q] += factors[q][i] * lines[i], for `count` lines of SPAN numbers. `next` is fetched from memory meanwhile.
INLINE void accumulate(floats sums[QUERIES][2], const float *factors[QUERIES], const uint16_t *lines,
                       const uint16_t *next, int64_t stride, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(next + i * stride);
        const floats low = from_halves(lines + i * stride), high = from_halves(lines + i * stride + LANES);
        UNROLLED(int q = 0; q < QUERIES; q++) {
            sums[q][0] = multiply_add(all(factors[q][i]), low, sums[q][0]);
            sums[q][1] = multiply_add(all(factors[q][i]), high, sums[q][1]);
        }
    }
}

// Turns the first `seen` scores into weights and the rest into zeros, and returns the weights' sum.
INLINE float to_weights(float *scores, int64_t seen, int64_t length, float scale) {
    for (int64_t i = seen; i < length; i++) scores[i] = -1e30f;
    floats peaks = AT(scores), sums = {0};
    for (int64_t i = 0; i < length; i += LANES) peaks = larger(peaks, AT(scores + i));
    const float peak = largest(peaks);
    for (int64_t i = 0; i < length; i += LANES) sums += AT(scores + i) = exponential((AT(scores + i) - peak) * scale);
    return total(sums);
}

// A task is QUERIES queries of one kv head. They are numbered by row, and within a row by head.
TARGET static void attend_queries(const void *work, int64_t task) {
    const Attention *a = work;
    const int64_t width = a->head_width, group = a->heads / a->kv_heads, queries = a->count * group;
    const int64_t tasks_a_head = (queries + QUERIES - 1) / QUERIES, kv_head = task / tasks_a_head;
    const int64_t first = task % tasks_a_head * QUERIES, used = MIN(QUERIES, queries - first);
    const int64_t seen = a->start + (first + used - 1) / group + 1, pages = (seen + PAGE - 1) / PAGE;
    const int64_t length = pages * PAGE;
    float scores[QUERIES][length] __attribute__((aligned(64))), totals[QUERIES];
    const float *heads[QUERIES], *factors[QUERIES];
    // Spare queries repeat the first, and their results are dropped.
    for (int q = 0; q < QUERIES; q++) {
        const int64_t query = first + (q < used ? q : 0);
        heads[q] = head_of(a, query / group, kv_head * group + query % group);
    }
    for (int64_t page = 0; page < pages; page++)
        for (int64_t slot = 0; slot < PAGE; slot += SPAN) {
            floats sums[QUERIES][2] = {0};
            const uint16_t *next = page + 1 < pages ? keys_in(a, page + 1, kv_head) : values_in(a, 0, kv_head);
            accumulate(sums, heads, keys_in(a, page, kv_head) + slot, next + slot, PAGE, width);
            UNROLLED(int q = 0; q < QUERIES; q++) memcpy(scores[q] + page * PAGE + slot, sums[q], sizeof sums[q]);
        }
    for (int q = 0; q < used; q++)
        totals[q] = to_weights(scores[q], a->start + (first + q) / group + 1, length, 1 / sqrtf(width));
    for (int64_t i = 0; i < width; i += SPAN) {
        floats sums[QUERIES][2] = {0};
        for (int64_t page = 0; page < pages; page++) {
            UNROLLED(int q = 0; q < QUERIES; q++) factors[q] = scores[q < used ? q : 0] + page * PAGE;
            const uint16_t *next = values_in(a, MIN(page + 1, pages - 1), kv_head) + i;
            accumulate(sums, factors, values_in(a, page, kv_head) + i, next, width, MIN(PAGE, seen - page * PAGE));
        }
        UNROLLED(int q = 0; q < QUERIES; q++) if (q < used) {
            const int64_t row = (first + q) / group, head = kv_head * group + (first + q) % group;
            float *out = a->out + (row * a->heads + head) * width + i;
            AT(out) = sums[q][0] / totals[q];
            AT(out + LANES) = sums[q][1] / totals[q];
        }
    }
}

EXPORTED void NAMED(attend)(const Attention *a, int threads) {
    const int64_t tasks_a_head = (a->count * (a->heads / a->kv_heads) + QUERIES - 1) / QUERIES;
    run_tasks(store_head, a, a->kv_heads, threads);
    run_tasks(attend_queries, a, a->kv_heads * tasks_a_head, threads);
}
