/* A site's samples as bytes. Pure.
 *
 * Neighbouring samples are much alike, so each stores only how it differs from the one before; the
 * first differs from all zeros. Every number is a LEB128 varint, and a signed one is zigzag-coded.
 *
 *     changes       a bit for each part that follows: bit 0 the lanes, then the fields in order
 *     differences   signed, for each changed field: address of the first active lane, iteration,
 *                   warp, block x, iterations, block y, block z, cost, ideal, allocation, active
 * mask lanes         runs of (signed step, count), from each active lane to the next
 *
 * So a regular warp is one run, and the next iteration of its loop takes about four bytes. */
#ifndef SECTORLENS_SAMPLE_CODEC_H
#define SECTORLENS_SAMPLE_CODEC_H

#include "schema/rows.h"

#define MAX_ENCODED_SAMPLE 512

/* `bytes` needs room for MAX_ENCODED_SAMPLE a sample. Returns how many were written. Each sample
 * needs an active lane. Of its allocation, only the number is kept. */
size_t samples_encode(const struct sample_row *samples, size_t count, uint8_t *bytes);

/* Sets `samples`, which the caller frees, and `sample_count`. False if the bytes are damaged or
 * memory runs out. Inactive lanes get the first active lane's address. */
bool samples_decode(const uint8_t *bytes, size_t size, struct traced_site *site);

#endif
