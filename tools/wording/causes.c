#include <inttypes.h>

#include "tools/wording/access.h"
#include "tools/wording/names.h"
#include "tools/wording/numbers.h"

static const char *contended_text(const struct verdict *verdict) {
    return format("Atomics on one address take turns, and %s makes %s on each.",
                  verdict->crowded_in_block ? "a block" : "the launch",
                  ratio_text(verdict->crowding));
}

static const char *bank_text(const struct access *access, const struct verdict *verdict) {
    const struct site_row *site = access->sum.site;
    const char *text =
        "Lanes want different words of one bank, and a bank gives one word a wavefront.";
    if (site->op == OP_ATOMIC)
        return "Lanes update words of one bank, and atomics take turns there even on the same "
               "word.";
    if (site->instruction == INSTRUCTION_BYPASS)
        return "This copy bypasses L1, and takes at least a wavefront for each 128 aligned bytes "
               "of shared memory that a line of its source goes to. It is cheapest where "
               "neighbouring lanes write neighbouring places.";
    if (verdict->stride <= site->width || verdict->rows_from_data)
        return text;
    return format("%s In the request shown they are %s apart, and the banks repeat every 128.",
                  text, counted(verdict->stride, "byte"));
}

static const char *block_shape_text(const struct access *access, const struct verdict *verdict) {
    const uint32_t *block = access->rule.pattern.shape.block;
    const char *footprint =
        format("a warp touches %s in each of %s", counted(verdict->run_bytes, "byte"),
               counted(verdict->runs, "row"));
    if (verdict->other_axis)
        return format("threadIdx.%c steps %s, across rows, and threadIdx.%c is the one that walks "
                      "along them. So %s.",
                      block[0] > 1 ? 'x' : 'y', counted(verdict->stride, "byte"),
                      "xyz"[verdict->other_axis], footprint);
    return format("The block, %s, is narrower than a sector of %u-byte elements. So %s.",
                  size_text(block), access->sum.site->width, footprint);
}

static const char *misaligned_text(const struct verdict *verdict) {
    const char *start = verdict->offset
                            ? format("starts %s into a sector", counted(verdict->offset, "byte"))
                            : "has rows that start or end inside a sector";
    const char *text =
        format("The lanes are contiguous, but the request shown %s, so it takes %u sectors for %u.",
               start, verdict->sample->cost, verdict->sample->ideal);
    if (!verdict->pitch)
        return text;
    return format("%s Rows are %s apart, which is not a multiple of 32.", text,
                  counted(verdict->pitch, "byte"));
}

static const char *spacing_text(const struct access *access, const struct verdict *verdict) {
    const char *piece = counted(verdict->run_bytes, "byte");
    const char *who =
        verdict->run_bytes > access->sum.site->width ? "Groups of lanes" : "Neighbouring lanes";
    if (verdict->rows_from_data || !verdict->stride)
        return format("%s are in rows of their own, and take %s of each.", who, piece);
    return format("%s are %s apart, and take %s each.", who, counted(verdict->stride, "byte"),
                  piece);
}

static const char *gaps_text(enum gaps gaps) {
    switch (gaps) {
    case GAPS_UNUSED:
        return " Nothing in the launch uses the rest of these sectors.";
    case GAPS_OWN_ITERATIONS:
        return " The same thread comes back for the rest in later iterations.";
    case GAPS_OWN_INSTRUCTIONS:
        return " The same thread takes the bytes beside them with other instructions, as for a "
               "struct's fields.";
    case GAPS_OTHER_THREADS:
        return " Other threads use the bytes beside them, as when each goes down a column.";
    default:
        return "";
    }
}

static const char *local_text(const struct verdict *verdict) {
    const char *text = "This is local memory, and registers would need none of its traffic.";
    if (verdict->cause != CAUSE_STRIDED && verdict->cause != CAUSE_SCATTERED)
        return text;
    return format("%s It is interleaved by lane, so it coalesces only when the lanes use the same "
                  "index, and here they do not.",
                  text);
}

const char *cause_text(const struct access *access, const struct verdict *verdict) {
    const struct site_row *site = access->sum.site;
    if (site->space == SPACE_LOCAL)
        return local_text(verdict);
    switch (verdict->cause) {
    case CAUSE_CONTENDED:
        return contended_text(verdict);
    case CAUSE_BROADCAST:
        return site->space == SPACE_SHARED ? "Lanes share addresses, and no two conflict in a bank."
                                           : "Lanes share addresses, and no sector is wasted.";
    case CAUSE_IDEAL:
        return site->space == SPACE_SHARED
                   ? "No two lanes conflict in a bank."
                   : "Every request takes the fewest sectors that could hold its bytes.";
    case CAUSE_BANK_CONFLICT:
        return bank_text(access, verdict);
    case CAUSE_OTHER_SIDE:
        return format("These addresses are sound. The waste comes from where the copy's lanes %s.",
                      site->space == SPACE_SHARED ? "read global memory" : "write shared memory");
    case CAUSE_INACTIVE_LANES:
        return format(
            "Only %d of the warp's lanes are active, and the gaps belong to the others. With all "
            "of them on, nothing would be wasted: pack the work into neighbouring lanes.",
            __builtin_popcount(verdict->sample->active));
    case CAUSE_BLOCK_SHAPE:
        return block_shape_text(access, verdict);
    case CAUSE_MISALIGNED:
        return misaligned_text(verdict);
    case CAUSE_INTERLEAVED:
    case CAUSE_STRIDED:
        return format("%s%s", spacing_text(access, verdict), gaps_text(verdict->gaps));
    case CAUSE_SCATTERED:
        return "No rule fits the lanes' addresses, and no thread was seen to walk on from its own, "
               "so they probably come from data. No count can be predicted.";
    default:
        return "No request with excess was sampled here. Trace this kernel alone, with -k, to get "
               "one.";
    }
}

const char *note_text(const struct access *access, const struct note *note) {
    const struct site_totals *totals = &access->sum.totals;
    switch (note->kind) {
    case NOTE_ALIGNED_NEIGHBOUR:
        return format("It lies %s from the aligned %s at %s, so no shift can align both. L1 "
                      "usually serves such neighbours, and a fix is unlikely to pay.",
                      counted(note->number, "byte"), op_names[note->site->op],
                      site_place(note->site));
    case NOTE_MANY_LINES:
        return format("A request spans %s, and L1 handles one line at a time.",
                      amount_text(ratio(totals->lines, totals->requests), "line"));
    case NOTE_PAIRED_LANES:
        return format("If lanes that read one address were paired, as with index t / 2 in place of "
                      "t, a request would take %s in place of %u (predicted).",
                      counted(note->number, "wavefront"), access->verdict.sample->cost);
    default:
        return "This recording sampled only a loop's first three rounds, so the rule may not hold "
               "for the later ones. Record again to check it.";
    }
}
