#include "tools/render/picture.h"

#include <inttypes.h>
#include <string.h>

#include "tools/analysis/footprint.h"
#include "tools/render/text.h"
#include "tools/util.h"

#define MOST_ROWS 8
#define BAR_WIDTH 11
#define ROWS_BEFORE_ALIKE 4

/* A sector, or a bank. */
struct cell {
    uint64_t number;
    uint32_t lanes;
    uint32_t used; /* a bit for each byte of a sector; the count of a bank's words */
};

/* "0-3 8 16-19". */
static const char *lanes_text(uint32_t lanes) {
    const char *text = "";
    EACH_LANE (lane, lanes & ~(lanes << 1)) {
        unsigned last = lane;
        while (last + 1 < WARP_SIZE && lanes >> (last + 1) & 1)
            last++;
        text = last > lane ? format("%s %u-%u", text, lane, last) : format("%s %u", text, lane);
    }
    return text + (*text != '\0');
}

static struct cell *cell_for(struct cell *cells, size_t *count, uint64_t number) {
    size_t at = 0;
    while (at < *count && cells[at].number < number)
        at++;
    if (at == *count || cells[at].number != number) {
        memmove(&cells[at + 1], &cells[at], ((*count)++ - at) * sizeof *cells);
        cells[at] = (struct cell){.number = number};
    }
    return &cells[at];
}

static size_t rows_to_show(const struct cell *cells, size_t count, bool *alike) {
    *alike = true;
    for (size_t i = ROWS_BEFORE_ALIKE; i < count; i++)
        *alike &= cells[i].used == cells[ROWS_BEFORE_ALIKE - 1].used;
    if (count <= ROWS_BEFORE_ALIKE + 1)
        return count;
    return *alike ? ROWS_BEFORE_ALIKE : MIN(count, MOST_ROWS);
}

static void print_rest(FILE *out, size_t rest, bool alike) {
    if (rest)
        fprintf(out, "  %-14s%zu more%s\n", "...", rest, alike ? " alike" : "");
}

/* `used` has a bit for each of a word's bytes. */
static const char *shade_of(unsigned used) {
    if (used == 0xf)
        return "█";
    return used ? "▒" : "░";
}

static void print_sectors(FILE *out, const struct site_row *site, const struct sample_row *sample) {
    struct cell cells[WARP_SIZE];
    size_t count = 0;
    bool local = site->space == SPACE_LOCAL;
    bool alike;
    EACH_LANE (lane, sample->active) {
        uint64_t address =
            local ? local_placement(sample->address[lane], lane) : sample->address[lane];
        struct cell *cell = cell_for(cells, &count, address / SECTOR_BYTES);
        cell->lanes |= 1U << lane;
        cell->used |= (uint32_t)(((UINT64_C(1) << (local ? MIN(site->width, 4) : site->width)) - 1)
                                 << address % SECTOR_BYTES);
    }
    size_t shown = rows_to_show(cells, count, &alike);
    fprintf(out, "  %-14s%-16s%s\n", "offset", "sector (32 B)", "lanes");
    for (size_t i = 0; i < shown; i++) {
        fprintf(out, "  +%-13" PRIu64, (cells[i].number - cells[0].number) * SECTOR_BYTES);
        for (unsigned byte = 0; byte < SECTOR_BYTES; byte += 4) {
            unsigned word = cells[i].used >> byte & 0xf;
            fputs(shade_of(word), out);
        }
        fprintf(out, "        %s\n", lanes_text(cells[i].lanes));
    }
    print_rest(out, count - shown, alike);
}

/* The costliest of the phases in which wide lanes are served. */
static uint32_t worst_phase(const struct site_row *site, const struct sample_row *sample) {
    uint32_t worst = 0;
    int64_t most = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane += lanes_per_phase(site->width)) {
        uint32_t phase = lane_group(lane, lanes_per_phase(site->width)) & sample->active;
        int64_t cost = warp_footprint(site, sample->address, phase).cost;
        worst = cost > most ? phase : worst;
        most = MAX(most, cost);
    }
    return worst;
}

static void print_banks(FILE *out, const struct site_row *site, const struct sample_row *sample) {
    struct cell cells[WARP_SIZE];
    size_t count = 0;
    uint32_t phase = worst_phase(site, sample);
    unsigned banks = howmany(site->width, BANK_BYTES);
    bool alike;
    EACH_LANE (lane, phase) {
        struct cell *cell =
            cell_for(cells, &count, sample->address[lane] % LINE_BYTES / BANK_BYTES);
        cell->lanes |= 1U << lane;
        cell->used = (uint32_t)warp_footprint(site, sample->address, cell->lanes).cost;
    }
    if (phase != sample->active)
        text_paragraph(out, "", 2,
                       format("Lanes this wide are served %u at a time. These are lanes %s.",
                              lanes_per_phase(site->width), lanes_text(phase)));
    size_t shown = rows_to_show(cells, count, &alike);
    fprintf(out, "  %-14s%-16s%s\n", "bank", "wavefronts", "lanes");
    for (size_t i = 0; i < shown; i++) {
        fprintf(out, "  %-14s%2u ",
                banks > 1
                    ? format("%" PRIu64 "-%" PRIu64, cells[i].number, cells[i].number + banks - 1)
                    : format("%" PRIu64, cells[i].number),
                cells[i].used);
        for (unsigned turn = 0; turn < BAR_WIDTH; turn++)
            fputs(turn < cells[i].used ? "█" : " ", out);
        fprintf(out, "%c %s\n", cells[i].used > BAR_WIDTH ? '+' : ' ', lanes_text(cells[i].lanes));
    }
    print_rest(out, count - shown, alike);
}

void picture_print(FILE *out, const struct site_row *site, const struct sample_row *sample) {
    if (site->space == SPACE_SHARED)
        print_banks(out, site, sample);
    else
        print_sectors(out, site, sample);
}
