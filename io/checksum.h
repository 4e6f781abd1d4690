/* The SciDAC checksum: the CRC-32 of each site, rotated by its position modulo 29 or 31, all combined by exclusive or.
 */
#ifndef TORSION_IO_CHECKSUM_H
#define TORSION_IO_CHECKSUM_H

#include <stdint.h>

typedef struct {
    uint32_t a, b;
} Checksum;

/* What one thread has seen of a field. A site is a whole number of 64-bit words. */
typedef struct SiteSums SiteSums;

SiteSums *site_sums_create(int site_bytes);
void site_sums_add(SiteSums *sums, int64_t position, const unsigned char *site);

/* Combines the sites into `checksum`, and frees the sums. */
void site_sums_finish(SiteSums *sums, Checksum *checksum);

#endif
