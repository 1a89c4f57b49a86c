/* Prints the cost and the ideal of each request on standard input. A request is a line of numbers:
 * its site's space, op, instruction and width, its active lanes, and all 32 addresses. */
#include <stdio.h>
#include <stdlib.h>

#include "tools/analysis/footprint.h"

static uint64_t next_number(char **text) {
    return strtoull(*text, text, 10);
}

int main(void) {
    for (char line[1024], *at; (at = fgets(line, sizeof line, stdin));) {
        struct site_row site = {.space = (enum space)next_number(&at)};
        site.op = (enum op)next_number(&at);
        site.instruction = (enum instruction)next_number(&at);
        site.width = (uint32_t)next_number(&at);
        uint32_t active = (uint32_t)next_number(&at);
        uint64_t address[WARP_SIZE];
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            address[lane] = next_number(&at);
        struct site_totals totals = warp_footprint(&site, address, active);
        printf("%lld %lld\n", (long long)totals.cost, (long long)totals.ideal);
    }
    return EXIT_SUCCESS;
}
