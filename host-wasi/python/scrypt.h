// The part of scrypt that is too slow in Python: ROMix, from RFC 7914. Its words are little-endian, as wasm's are.
#include <stdint.h>
#include <string.h>

#define SALSA_WORDS 16

static uint32_t rotated(uint32_t word, int count) { return word << count | word >> (32 - count); }

static inline void quarter_round(uint32_t *x, int a, int b, int c, int d) {
    x[b] ^= rotated(x[a] + x[d], 7);
    x[c] ^= rotated(x[b] + x[a], 9);
    x[d] ^= rotated(x[c] + x[b], 13);
    x[a] ^= rotated(x[d] + x[c], 18);
}

static void salsa20_8(uint32_t *state) {
    uint32_t x[SALSA_WORDS];
    memcpy(x, state, sizeof x);
    for (int round = 0; round < 8; round += 2) {
        quarter_round(x, 0, 4, 8, 12);
        quarter_round(x, 5, 9, 13, 1);
        quarter_round(x, 10, 14, 2, 6);
        quarter_round(x, 15, 3, 7, 11);
        quarter_round(x, 0, 1, 2, 3);
        quarter_round(x, 5, 6, 7, 4);
        quarter_round(x, 10, 11, 8, 9);
        quarter_round(x, 15, 12, 13, 14);
    }
    for (int index = 0; index < SALSA_WORDS; index++) state[index] += x[index];
}

static void mix_block(uint32_t *output, const uint32_t *input, size_t words) {
    uint32_t state[SALSA_WORDS];
    memcpy(state, input + words - SALSA_WORDS, sizeof state);
    for (size_t piece = 0; piece < words / SALSA_WORDS; piece++) {
        for (int index = 0; index < SALSA_WORDS; index++) state[index] ^= input[piece * SALSA_WORDS + index];
        salsa20_8(state);
        // The even pieces fill the first half, and the odd ones the second.
        memcpy(output + piece / 2 * SALSA_WORDS + piece % 2 * (words / 2), state, sizeof state);
    }
}

// `table` starts with the input, and has room for `count` blocks and two more. The result lies within it.
static uint32_t *mix_with_table(uint32_t *table, size_t words, size_t count) {
    for (size_t row = 0; row < count; row++) mix_block(table + (row + 1) * words, table + row * words, words);
    uint32_t *block = table + count * words, *spare = block + words;
    for (size_t turn = 0; turn < count; turn++) {
        const uint32_t *row = table + (block[words - SALSA_WORDS] & (count - 1)) * words;
        for (size_t index = 0; index < words; index++) spare[index] = block[index] ^ row[index];
        mix_block(block, spare, words);
    }
    return block;
}
