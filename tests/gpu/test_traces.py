"""What a trace holds besides its totals: samples, arguments, source and bad accesses."""

import harness
import sample_codec
from harness import program, recorded, result
from support import document, rows

SAMPLES = program("traced", "samples")
HOPPER = program("traced", "hopper")
CHILDREN = [program("children"), program("children", "graph")]
LINES = program("lines")

# Thread 5 of block 2 makes each. A local offset depends on the compiler, and is not checked.
BAD_ACCESSES = {
    "misaligned_shared": ("misaligned", "shared", 16, 92),
    "misaligned_global": ("misaligned", "global", 8, 44),
    "misaligned_local": ("misaligned", "local", 4, None),
    "just_past_shared": ("shared_overrun", "shared", 16, 400),
    "far_past_shared": ("shared_overrun", "shared", 16, (1 << 20) + 80),
    "before_shared": ("shared_overrun", "shared", 16, 80 - 4096),
}


def setUpModule():
    harness.run_together([SAMPLES, HOPPER, LINES, *CHILDREN])


def arguments_of(db, seq):
    sql = """SELECT value FROM trace_arguments JOIN launches USING (trace_id)
             JOIN launch_summary ON launch_id = id WHERE seq = ? ORDER BY position"""
    return [value for (value,) in rows(db, sql, seq)]


class Samples(harness.GpuTest):
    """`walk` has 1,000 blocks of 128 threads, and block b loops 300 + b % 4 times."""

    def setUp(self):
        self.db = self.unchanged("lanes", SAMPLES)
        self.load = "function = 'walk' AND space = 'global' AND op = 'load'"
        self.start = arguments_of(self.db, 1)[0]

    def address(self, thread, iteration):
        return self.start + 4 * (3 * thread + 1000 * iteration)

    def test_each_sample_is_the_request_that_it_says(self):
        samples = [sample for _, sample in sample_codec.samples_of(self.db, self.load)]
        for sample in (sample for sample in samples if sample.iteration >= 0):
            first = sample.block[0] * 128 + sample.warp * 32
            expected = {lane: self.address(first + lane, sample.iteration) for lane in range(32)}
            self.assertEqual(sample.addresses, expected)
            self.assertEqual(sample.iterations, 300 + sample.block[0] % 4)
        for chosen, powers in (
            ({sample.block[0] for sample in samples}, 10),
            ({sample.iteration for sample in samples}, 9),
        ):
            doubling = {0, *(1 << n for n in range(powers))}
            self.assertLessEqual(doubling, chosen)
            self.assertGreaterEqual(len(chosen - doubling), 8)

    def test_the_range_and_the_sum_cover_every_lane(self):
        total = sum(
            128 * self.address(128 * block, k) + 12 * sum(range(128))
            for block in range(1000)
            for k in range(300 + block % 4)
        )
        sql = "SELECT lowest, highest, address_sum FROM site_samples JOIN sites ON id = site_id"
        [(lowest, highest, address_sum)] = rows(self.db, f"{sql} WHERE {self.load}")
        self.assertEqual((lowest, highest), (self.start, self.address(128000 - 1, 302)))
        self.assertEqual(address_sum % 2**64, total % 2**64)
        for space, size in (("shared", 1024), ("local", 64)):
            [(lowest, highest, _)] = rows(
                self.db, f"{sql} WHERE function = 'walk' AND space = ? AND op = 'store'", space
            )
            self.assertEqual(highest + 4 - lowest, size)

    def test_lanes_may_lie_far_apart(self):
        near, far, _ = arguments_of(self.db, 22)
        [(_, sample)] = sample_codec.samples_of(self.db, "function = 'two_arrays' AND op = 'load'")
        self.assertGreater(far - near, 2**32)
        self.assertEqual(sample.addresses, {n: (far if n % 2 else near) + 4 * n for n in range(32)})

    def test_only_launches_with_the_same_addresses_share_a_trace(self):
        traces = [trace for (trace,) in rows(self.db, "SELECT trace_id FROM launches ORDER BY id")]
        self.assertEqual(len(set(traces[1:21])), 1)  # the same offsets, in either of two arrays
        self.assertNotEqual(traces[22], traces[1])
        self.assertEqual(
            [arguments_of(self.db, seq)[2:] for seq in range(24, 28)],
            [[32, 0, 0], [64, 0, 0], [32, 32, 0], [32, 0, 32]],
        )


class Code(harness.GpuTest):
    def test_a_header_in_a_helper_keeps_its_callers(self):
        sql = """SELECT f.line FROM site_summary s JOIN site_frame f USING (site_id)
                 WHERE s.line = 13 AND NOT from_library ORDER BY depth"""
        self.assertEqual(rows(recorded("lanes", LINES), sql), [(13,), (18,)])

    def test_children_have_their_own_lines(self):
        sql = """SELECT function, line, sectors FROM site_summary
                 WHERE function LIKE '%child' ORDER BY 1"""
        for command in CHILDREN:
            with self.subTest(command=command):
                db = self.unchanged("lanes", command)
                self.assertEqual(rows(db, sql), [("strided_child", 5, 64), ("tail_child", 9, 24)])
        sql = "SELECT child_grids FROM launch_detail ORDER BY launch_id"
        self.assertEqual(rows(recorded("lanes", CHILDREN[0]), sql), [(0,), (2,), (0,)])


class Hopper(harness.GpuTest):
    def setUp(self):
        self.db = self.unchanged("lanes", HOPPER)
        if rows(self.db, "SELECT compute_capability FROM device_summary") != [("9.0",)]:
            self.skipTest("the program has these instructions for Hopper alone")

    def test_remote_accesses_and_bulk_copies(self):
        sql = """SELECT kernel, instruction, space, op, requests, ifnull(sectors, wavefronts)
                 FROM site_summary WHERE instruction IN ('remote', 'bulk') ORDER BY 1, 2, 4"""
        self.assertEqual(
            rows(self.db, sql),
            [
                ("copy_in_bulk", "bulk", "global", "atomic", 8, 8 * 32),
                ("copy_in_bulk", "bulk", "global", "load", 8, 8 * 513),
                ("copy_in_bulk", "bulk", "global", "store", 8, 8 * 256),
                ("read_partner", "remote", "shared", "atomic", 16, 16),
                ("read_partner", "remote", "shared", "load", 16, 32),
                ("read_partner", "remote", "shared", "store", 16, 16),
                ("send_to_partner", "bulk", "shared", "store", 8, 16),
                ("send_to_partner", "remote", "shared", "store", 16, 16),
            ],
        )
        self.assertEqual(rows(self.db, "SELECT * FROM bad_access_summary"), [])

    def test_only_a_kernel_with_tensor_maps_is_flagged(self):
        sql = """SELECT kernel FROM launch_summary JOIN launch_detail USING (launch_id)
                 WHERE uses_tensor_maps IS NOT 0"""
        self.assertEqual(rows(self.db, sql), [("with_tensor_map",)])


class BadAccesses(harness.GpuTest):
    def test_each_is_named_with_its_line_and_thread(self):
        sql = """SELECT problem, space, width, iif(space = 'local', NULL, offset), block_x, thread_x
                 FROM bad_access_summary WHERE file LIKE '%/traced.cu'"""
        for name, expected in BAD_ACCESSES.items():
            with self.subTest(name):
                db = recorded("lanes", harness.faulting(program("traced", name)))
                self.assertEqual(rows(db, sql), [(*expected, 2, 5)])
                said = " ".join(finding["text"] for finding in document("report", db)["findings"])
                self.assertRegex(said, r"thread \(5, 0, 0\) of block \(2, 0, 0\).*traced.cu:\d+")

    def test_shared_memory_can_be_used_to_its_end(self):
        done = result("lanes", program("traced", "within_shared"))
        self.assertEqual(done.out, "cudaSuccess\n")
        self.assertEqual(rows(done.db, "SELECT * FROM bad_access_summary"), [])


if __name__ == "__main__":
    harness.main()
