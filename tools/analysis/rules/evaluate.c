/* Most values rise steadily from lane to lane, and stay so through sums, multiples, and divisions
 * whose quotient all lanes share. Those take one operation a warp, and only the others 32. */
#include "tools/analysis/rules/evaluate.h"

#include <string.h>

static void set_steady(struct lane_values *values, int64_t first, int64_t step) {
    values->listed = false;
    values->first = first;
    values->step = step;
}

static void list_threads(struct lanes *lanes, const uint32_t size[3]) {
    int64_t at[3];
    for (unsigned axis = 0; axis < 3; axis++)
        at[axis] = lanes->of[THREAD_X + axis].first;
    const int64_t left = lanes->of[GLOBAL_X].first - at[0];
    const int64_t top = lanes->of[GLOBAL_Y].first - at[1];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        for (unsigned axis = 0; axis < 3; axis++)
            lanes->of[THREAD_X + axis].each[lane] = at[axis];
        lanes->of[GLOBAL_X].each[lane] = left + at[0];
        lanes->of[GLOBAL_Y].each[lane] = top + at[1];
        at[0]++;
        for (unsigned axis = 0; axis < 2 && at[axis] == size[axis]; axis++) {
            at[axis] = 0;
            at[axis + 1]++;
        }
    }
    lanes->of[THREAD_X].listed = lanes->of[THREAD_Y].listed = lanes->of[THREAD_Z].listed = true;
    lanes->of[GLOBAL_X].listed = lanes->of[GLOBAL_Y].listed = true;
}

void lanes_at(struct lanes *lanes, const struct shape *shape, const struct moment *moment) {
    const uint32_t *size = shape->block;
    const uint32_t first = moment->warp * WARP_SIZE;
    const uint32_t thread[] = {first % size[0], first / size[0] % size[1],
                               first / size[0] / size[1]};
    for (unsigned axis = 0; axis < 3; axis++) {
        set_steady(&lanes->of[THREAD_X + axis], thread[axis], axis == 0);
        set_steady(&lanes->of[BLOCK_X + axis], moment->block[axis], 0);
    }
    for (unsigned axis = 0; axis < 2; axis++)
        set_steady(&lanes->of[GLOBAL_X + axis],
                   (int64_t)moment->block[axis] * size[axis] + thread[axis], axis == 0);
    set_steady(&lanes->of[ITERATION], moment->iteration, 0);
    if (thread[0] + WARP_SIZE > size[0])
        list_threads(lanes, size);
}

static void list_steady(int64_t first, int64_t step, int64_t each[WARP_SIZE]) {
    uint64_t value = (uint64_t)first;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++, value += (uint64_t)step)
        each[lane] = (int64_t)value;
}

static void make_listed(struct lane_values *values) {
    if (!values->listed)
        list_steady(values->first, values->step, values->each);
    values->listed = true;
}

/* False if the result would not be steady. */
static bool apply_to_steady(enum operation operation, struct lane_values *left, int64_t number) {
    const int64_t first = apply_operation(operation, left->first, number);
    if (!left->step || operation == MULTIPLY) {
        set_steady(left, first, apply_operation(MULTIPLY, left->step, number));
        return true;
    }
    const int64_t last =
        apply_operation(ADD, left->first, apply_operation(MULTIPLY, left->step, WARP_SIZE - 1));
    if ((operation != DIVIDE && operation != MODULO) || number <= 0 || left->first < 0 ||
        last < 0 || left->first / number != last / number)
        return false;
    set_steady(left, first, operation == MODULO ? left->step : 0);
    return true;
}

/* The commonest operations get loops with no choice inside. Dividing 32-bit numbers is several
 * times quicker, and nearly always enough. */
static void apply_to_listed(enum operation operation, int64_t left[restrict WARP_SIZE],
                            const int64_t right[restrict WARP_SIZE]) {
    uint64_t bits = 0;
    bool has_zero = false;
    if (operation == ADD) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            left[lane] = (int64_t)((uint64_t)left[lane] + (uint64_t)right[lane]);
        return;
    }
    if (operation == MULTIPLY) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            left[lane] = (int64_t)((uint64_t)left[lane] * (uint64_t)right[lane]);
        return;
    }
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        bits |= (uint64_t)(left[lane] | right[lane]);
        has_zero |= !right[lane];
    }
    const bool small = !(bits >> 32) && !has_zero;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        if (small && operation == DIVIDE)
            left[lane] = (uint32_t)left[lane] / (uint32_t)right[lane];
        else if (small && operation == MODULO)
            left[lane] = (uint32_t)left[lane] % (uint32_t)right[lane];
        else
            left[lane] = apply_operation(operation, left[lane], right[lane]);
    }
}

/* The same where all lanes have one right operand, which is the usual case. False if there is no
 * quicker way. */
static bool apply_number(enum operation operation, int64_t left[WARP_SIZE], int64_t number) {
    int64_t signs = 0;
    if (operation == MULTIPLY) {
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            left[lane] = (int64_t)((uint64_t)left[lane] * (uint64_t)number);
        return true;
    }
    if ((operation != DIVIDE && operation != MODULO) || number <= 0 || number & (number - 1))
        return false;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        signs |= left[lane];
    if (signs < 0)
        return false;
    const int shift = operation == DIVIDE ? __builtin_ctzll((uint64_t)number) : 0;
    const uint64_t mask = operation == DIVIDE ? UINT64_MAX : (uint64_t)number - 1;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        left[lane] = (int64_t)((uint64_t)left[lane] >> shift & mask);
    return true;
}

static void work_out(expression value, const struct lanes *lanes, struct lane_values *result) {
    struct lane_values right;
    if (value->operation == CONSTANT) {
        set_steady(result, value->value, 0);
        return;
    }
    if (value->operation == VARIABLE) {
        const struct lane_values *own = &lanes->of[value->value];
        if (own->listed)
            *result = *own;
        else
            set_steady(result, own->first, own->step);
        return;
    }
    work_out(value->left, lanes, result);
    if (value->operation == LOADED) {
        const struct loaded_values *seen = value->loaded;
        make_listed(result);
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            result->each[lane] = seen->values[(uint64_t)result->each[lane] % (uint64_t)seen->count];
        return;
    }
    work_out(value->right, lanes, &right);
    const bool steady = !result->listed && !right.listed;
    if (steady && value->operation == ADD) {
        set_steady(result, (int64_t)((uint64_t)result->first + (uint64_t)right.first),
                   (int64_t)((uint64_t)result->step + (uint64_t)right.step));
        return;
    }
    const bool by_number = !right.listed && !right.step;
    if (steady && by_number && apply_to_steady(value->operation, result, right.first))
        return;
    make_listed(result);
    if (by_number && apply_number(value->operation, result->each, right.first))
        return;
    make_listed(&right);
    apply_to_listed(value->operation, result->each, right.each);
}

void evaluate(expression value, const struct lanes *lanes, int64_t result[WARP_SIZE]) {
    struct lane_values values;
    work_out(value, lanes, &values);
    if (values.listed)
        memcpy(result, values.each, sizeof values.each);
    else
        list_steady(values.first, values.step, result);
}
