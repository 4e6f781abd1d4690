/* A CRC is affine: crc(x ^ y) = crc(x) ^ crc(y) ^ crc(0). So the sites that have the same rotation are combined first,
 * at the speed of memory, and only 29 + 31 CRCs are taken. */
#include "io/checksum.h"

#include "base/error.h"

#include <stdlib.h>
#include <zlib.h>

enum { PERIOD_A = 29, PERIOD_B = 31, CLASSES = PERIOD_A + PERIOD_B };

struct SiteSums {
    size_t words;
    bool has_odd_count[CLASSES];
    uint64_t sum[]; /* a site for each class, and one of zeros */
};

SiteSums *site_sums_create(int site_bytes)
{
    REQUIRE(site_bytes % sizeof(uint64_t) == 0);
    SiteSums *sums = checked_calloc(1, sizeof *sums + (size_t)(CLASSES + 1) * site_bytes);
    sums->words = site_bytes / sizeof(uint64_t);
    return sums;
}

void site_sums_add(SiteSums *sums, int64_t position, const unsigned char *site)
{
    size_t a = position % PERIOD_A, b = PERIOD_A + position % PERIOD_B, words = sums->words;
    uint64_t *sum_a = sums->sum + a * words, *sum_b = sums->sum + b * words;
    typedef uint64_t Word __attribute__((may_alias, aligned(1)));
#pragma omp simd
    for (size_t i = 0; i < words; i++) {
        uint64_t word = ((const Word *)site)[i];
        sum_a[i] ^= word;
        sum_b[i] ^= word;
    }
    sums->has_odd_count[a] ^= true;
    sums->has_odd_count[b] ^= true;
}

static uint32_t crc_of(const SiteSums *sums, int k)
{
    return crc32(0, (const Bytef *)(sums->sum + k * sums->words), sums->words * sizeof(uint64_t));
}

static uint32_t rotate_left(uint32_t word, int bits)
{
    return word << bits | word >> (-bits & 31);
}

void site_sums_finish(SiteSums *sums, Checksum *checksum)
{
    uint32_t of_zeros = crc_of(sums, CLASSES);
    for (int k = 0; k < CLASSES; k++) {
        uint32_t crc = crc_of(sums, k) ^ (sums->has_odd_count[k] ? 0 : of_zeros);
        if (k < PERIOD_A)
            checksum->a ^= rotate_left(crc, k);
        else
            checksum->b ^= rotate_left(crc, k - PERIOD_A);
    }
    free(sums);
}
