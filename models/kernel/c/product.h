// Rounded rows times 8-bit weights. The sums are exact, so a row's result never depends on the rows beside it.

enum { TASK_CHANNELS = 64, TILE_CHANNELS = TILE_VECTORS * LANES, PREFETCH_BYTES = 2048 };

// `rows` is a constant wherever this is inlined, so the sums stay in registers.
INLINE void multiply_tile(const Product *p, int64_t first_row, int64_t first_channel, const int rows) {
    const Inputs *in = p->inputs;
    const int64_t width = in->width, stride = in->stride;
    const int8_t *inputs = in->rounded + first_row * stride;
    const uint8_t *tile = p->weights + first_channel / PANEL * PANEL * width + first_channel % PANEL * 4;
    ints sums[TILE_ROWS][TILE_VECTORS] = {0};
    for (int64_t k = 0; k < width; k += 4) {
        ints weights[TILE_VECTORS];
        UNROLLED(int v = 0; v < TILE_VECTORS; v++) {
            const uint8_t *at = tile + (v * LANES / PANEL * width + k) * PANEL + v * LANES % PANEL * 4;
            if (v * LANES % PANEL == 0) __builtin_prefetch(at + PREFETCH_BYTES);
            weights[v] = *(const ints *)at;
        }
        UNROLLED(int r = 0; r < rows; r++) {
            int32_t four;
            memcpy(&four, inputs + r * stride + k, 4);
            UNROLLED(int v = 0; v < TILE_VECTORS; v++) sums[r][v] = dot(sums[r][v], weights[v], four + (ints){0});
        }
    }
    UNROLLED(int r = 0; r < rows; r++) UNROLLED(int v = 0; v < TILE_VECTORS; v++) {
        const int64_t row = first_row + r, channel = first_channel + v * LANES;
        floats sum = __builtin_convertvector(sums[r][v] - DOT_OFFSET * in->sums[row], floats);
        floats result = sum * in->scales[row] * AT(p->scales + channel) + AT(p->biases + channel);
        float *out = p->out + row * p->channels + channel;
        if (p->adds) result += AT(out);
        AT(out) = result;
    }
}

TARGET static void multiply_channels(const void *work, int64_t task) {
    const Product *p = work;
    const int64_t count = p->inputs->count;
    for (int64_t channel = task * TASK_CHANNELS; channel < (task + 1) * TASK_CHANNELS; channel += TILE_CHANNELS)
        for (int64_t row = 0; row < count; row += TILE_ROWS)
            UNROLLED(int rows = 1; rows <= TILE_ROWS; rows++) {
                if (rows == MIN(count - row, TILE_ROWS)) multiply_tile(p, row, channel, rows);
            }
}

EXPORTED void NAMED(multiply)(const Product *product, int threads) {
    NAMED(round)(product->inputs, threads);
    run_tasks(multiply_channels, product, product->channels / TASK_CHANNELS, threads);
}
