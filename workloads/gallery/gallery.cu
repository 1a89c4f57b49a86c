#include <string>

#include "workloads/gallery.h"

static std::vector<const GalleryPair *> &pairs() {
    static std::vector<const GalleryPair *> entered;
    return entered;
}

GalleryPair::GalleryPair(const char *name, void (*run)(const Run &)) : name(name), run(run) {
    pairs().push_back(this);
}

int filling_blocks(int count, int block) {
    int multiprocessors, resident;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaDeviceGetAttribute(&resident, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
    return std::min(multiprocessors * resident, count) / block;
}

Input::Input(size_t count) : DeviceArray<float>(count) {
    static std::vector<float> values;
    while (values.size() < count)
        values.push_back(static_cast<float>(input_at(static_cast<long long>(values.size()))));
    CHECK(cudaMemcpy(*this, values.data(), count * sizeof(float), cudaMemcpyHostToDevice));
}

const void *Run::on_host(const void *array, size_t bytes) {
    static std::vector<char> copy;
    copy.resize(std::max(copy.size(), bytes));
    CHECK(cudaMemcpy(copy.data(), array, bytes, cudaMemcpyDeviceToHost));
    return copy.data();
}

/* Both ends of an array are checked whole, and a few thousand elements between them. */
int Run::next_to_check(int i, int count) {
    const int end = 1024;
    if (i < end || i >= count - end)
        return i + 1;
    return std::min(i + 1 + static_cast<int>(mixed(i) % (count / end)), count - end);
}

static bool all_correct = true;

bool Run::check(Form form, int i, double value, double expected) const {
    if (std::fabs(value - expected) <= tolerance * std::fabs(expected))
        return true;
    fprintf(stderr, "%s_%s: element %d is %g, not %g\n", name, form == SLOW ? "slow" : "fixed", i,
            value, expected);
    all_correct = false;
    return false;
}

void list_pairs() {
    for (const GalleryPair *pair : pairs())
        puts(pair->name);
}

bool run_pairs(Arguments &arguments, bool all, int elements, int repeats) {
    for (const GalleryPair *pair : pairs()) {
        const std::string name = pair->name;
        bool both = arguments.flag(pair->name) || all;
        bool slow = arguments.flag((name + "_slow").c_str()) || both;
        bool fixed = arguments.flag((name + "_fixed").c_str()) || both;
        if (slow || fixed)
            pair->run({pair->name, elements, repeats, {slow, fixed}});
    }
    return all_correct;
}
