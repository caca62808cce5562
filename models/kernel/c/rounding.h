// Rotating rows and rounding them to 8 bits. Each row has its own scale, so none affects another.

INLINE floats silu(floats x) {
    floats small = exponential(-magnitude(x));
    return x * either(x > 0, all(1), small) / (1 + small);
}

// One stage of a Hadamard transform, in the form where every stage is the same.
INLINE void butterflies(const float *restrict from, float *restrict to, int64_t half) {
    for (int64_t i = 0; i < half; i++) {
        to[2 * i] = from[i] + from[i + half];
        to[2 * i + 1] = from[i] - from[i + half];
    }
}

INLINE void mix_blocks(const float *from, float *to, const float *mixer, int64_t blocks, int64_t size) {
    for (int64_t out = 0; out < blocks; out++)
        for (int64_t i = 0; i < size; i += LANES) {
            floats sum = {0};
            for (int64_t in = 0; in < blocks; in++)
                sum = multiply_add(all(mixer[out * blocks + in]), AT(from + in * size + i), sum);
            AT(to + out * size + i) = sum;
        }
}

TARGET static void round_row(const void *work, int64_t row) {
    const Inputs *in = work;
    const int64_t width = in->width, size = width / in->blocks;
    const float *source = in->rows + row * width * (in->form == GATED ? 2 : 1);
    float buffers[2][width] __attribute__((aligned(64)));
    int side = 0;
    for (int64_t i = 0; i < width; i += LANES) {
        floats x = AT(source + i);
        if (in->form == GATED) x = silu(x) * AT(source + width + i);
        AT(buffers[side] + i) = x * AT(in->gains + i);
    }
    for (int64_t done = 1; done < size; done *= 2, side ^= 1) butterflies(buffers[side], buffers[!side], width / 2);
    mix_blocks(buffers[side], buffers[!side], in->mixer, in->blocks, size);

    const float *rotated = buffers[!side];
    floats peaks = all(1e-20f);
    for (int64_t i = 0; i < width; i += LANES) peaks = larger(peaks, magnitude(AT(rotated + i)));
#ifdef BOUNDS_PAIRS
    for (int64_t i = 0; i < width && !in->are_weights; i += LANES) {
        const floats x = AT(rotated + i);
        peaks = larger(peaks, magnitude(x + _mm256_permute_ps(x, 0xb1)));
    }
#endif
    const float step = largest(peaks) / 127, steps = 1 / step;
    int8_t *restrict rounded = in->rounded + row * in->stride;
    int32_t sum = 0;
    for (int64_t i = 0; i < width; i++) sum += rounded[i] = (int32_t)(rotated[i] * steps + ROUNDER - ROUNDER);
    in->sums[row] = sum;
    in->scales[row] = step / sqrtf(size) * (in->form == NORMED ? inverse_rms(source, width, in->eps) : 1);
}

EXPORTED void NAMED(round)(const Inputs *inputs, int threads) { run_tasks(round_row, inputs, inputs->count, threads); }
