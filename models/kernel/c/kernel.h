// What Python hands to the kernel. library.py mirrors these structs.
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

enum { PANEL = 16, PAGE = 32 };  // output channels stored side by side; positions in a page of the cache
enum Form { PLAIN, NORMED, GATED };

// Rows of floats, and the rows of 8-bit integers that they are rounded to.
typedef struct {
    const float *rows;  // [count, width], or if GATED [count, 2 * width]: gates and then values
    int64_t count, width, form;
    float eps;           // for NORMED
    const float *gains;  // [width], applied before the rotation
    const float *mixer;  // [blocks, blocks], orthogonal
    int64_t blocks;      // width / blocks is a power of two
    int8_t *rounded;     // [count, stride]
    int64_t stride;
    float *scales;  // [count]
    int32_t *sums;  // [count], of each rounded row
    int64_t are_weights;  // and so always use the whole range
} Inputs;

typedef struct {
    const Inputs *inputs;
    const uint8_t *weights;        // [channels / PANEL, width / 4, PANEL, 4], each 128 above its value
    const float *scales, *biases;  // [channels]
    int64_t channels;
    float *out;  // [count, channels]
    int64_t adds;  // to what `out` holds
} Product;

// New positions of one sequence, at one layer.
typedef struct {
    float *qkv;  // [count, heads + 2 * kv_heads, head_width]
    int64_t start, count, layer, heads, kv_heads, head_width;
    const float *turns;                  // [count, head_width]: cosines and then sines
    const float *query_norm, *key_norm;  // [head_width], or null
    float eps;
    // Each is [layers, kv_heads, 2, PAGE * head_width] in 16-bit floats. Keys lie as [head_width, PAGE].
    uint16_t *const *pages;
    float *out;  // [count, heads, head_width]
} Attention;

typedef void (*Task)(const void *work, int64_t index);
void run_tasks(Task task, const void *work, int64_t count, int threads);
