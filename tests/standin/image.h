/* The stand-in's counter data image. */
#ifndef SECTORLENS_STANDIN_IMAGE_H
#define SECTORLENS_STANDIN_IMAGE_H

#include <stddef.h>
#include <stdint.h>

struct image {
    size_t count;
    size_t blocks[]; /* that ran in each range */
};

/* The same for PM sampling. */
struct sampled_image {
    size_t count;
    struct sampled {
        int64_t start, end;
        uint64_t blocks, sectors; /* which are all stores */
    } samples[];
};

#endif
