/* The inner loops of reading text: counting a byte, and reading eight digits at once. */
#ifndef SVMSTRUCT_DIGITS_H
#define SVMSTRUCT_DIGITS_H

#include "base/simd.h"

/* Each of 64 columns counts in a byte, which holds the tally of 255 rows. */
PLAIN void count_byte_plain(int64_t *out, const char *text, int64_t size, char byte) {
    int64_t total = 0, at = 0;
    while (size - at >= 64) {
        uint8_t tallies[64] = {0};
        for (int row = 0; row < 255 && size - at >= 64; row++, at += 64)
            for (int j = 0; j < 64; j++) tallies[j] += text[at + j] == byte;
        for (int j = 0; j < 64; j++) total += tallies[j];
    }
    for (; at < size; at++) total += text[at] == byte;
    *out = total;
}
DISPATCH(count_byte, (int64_t *out, const char *text, int64_t size, char byte),
         out, text, size, byte)

/* Return how many digits, up to 8, the text starts with, and set `value` to their number.
 * Nothing at or after `end` is read, and the last byte before it must be no digit.
 *
 * A loop over the digits would mispredict its end once a number. Here the digits are the
 * bytes of one word, which three multiplications merge in pairs (Lemire 2021, section 7). */
static inline int leading_digits(const char *text, const char *end, uint64_t *value) {
    int count = 0;
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    if (end - text >= 8) {
        uint64_t word;
        memcpy(&word, text, 8);
        word ^= 0x3030303030303030;
        /* A carry can only spoil the bytes after one that is no digit. */
        const uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
        count = others ? __builtin_ctzll(others) >> 3 : 8;
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
        word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
        *value = word * (1 + (10000ULL << 32)) >> 32;
        return count;
    }
#endif
    (void)end;
    for (*value = 0; count < 8 && text[count] >= '0' && text[count] <= '9'; count++)
        *value = *value * 10 + (text[count] - '0');
    return count;
}

#endif
