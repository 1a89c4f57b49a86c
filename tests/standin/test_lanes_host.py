"""The host's half of lanes mode: from the trace table to rows."""

import pathlib
import unittest

import sample_codec
from harness import BUILD, Case

CUBIN = BUILD / "tests/unit/cubins/lineinfo_90.cubin"
BUFFER_BYTES = 4096
MAX_LIMIT_REACHED = 10
LAST_LANE = 31 * 8
STRAYS = """SELECT launch_id % 10, block_x, thread_x, allocation, allocation_size, distance
            FROM stray_summary"""


class Lanes(Case):
    def trace(self, steps, warning=None, **settings):
        self.record(steps, warning, mode="lanes", **settings)

    def test_shards_are_summed_into_one_site(self):
        self.trace("fill:100000")
        self.assertEqual(
            self.query("""SELECT space, op, width, requests, sectors, ideal_sectors, lines,
                                 wavefronts, active_lanes, bytes, histogram FROM site_summary"""),
            [
                (
                    "global",
                    "store",
                    4,
                    100000,
                    800000,
                    400000,
                    200000,
                    None,
                    3200000,
                    12800000,
                    "[[8,4,100000]]",
                )
            ],
        )

    def test_sample_lies_in_its_allocation(self):
        self.trace("offset:64 fill:2")
        [(start, blob, *evidence)] = self.query(
            "SELECT address, samples, lowest, highest, address_sum FROM site_samples, allocations"
        )
        [sample] = sample_codec.decode(blob)
        self.assertEqual(list(sample.addresses.values()), list(range(start + 64, start + 320, 8)))
        self.assertEqual((sample.allocation, sample.iteration, sample.iterations), (1, 0, 1))
        self.assertEqual(
            evidence, [start + 64, start + 64 + LAST_LANE, 2 * sum(sample.addresses.values())]
        )

    def test_launches_with_equal_totals_and_other_addresses_share_no_samples(self):
        offsets = [0, 32, 0, 64] + [0] * 40 + [32, 96]  # the last two come after probing has ended
        self.trace(" ".join(f"offset:{offset} fill:2" for offset in offsets))
        self.assertEqual(
            self.query("""SELECT lowest - address FROM launches l, allocations
                                       LEFT JOIN site_samples USING (trace_id) ORDER BY l.id"""),
            [(offset,) for offset in offsets[:-1]] + [(None,)],
        )

    def test_arguments_name_the_allocation_that_they_point_into(self):
        self.trace("offset:64 first_kernel:1 offset:100000 first_kernel:2", STANDIN_CUBIN=CUBIN)
        self.assertEqual(
            self.query("""SELECT position, offset, t.size, value - address, allocation_id = a.id
                          FROM trace_arguments t, allocations a ORDER BY value"""),
            [(0, 0, 8, 64, 1), (0, 0, 8, 100000, None)],
        )

    def test_kernel_keeps_the_text_around_it(self):
        self.trace("first_kernel:1", STANDIN_CUBIN=CUBIN)
        [(name, path, first, last)] = self.query(
            """SELECT name, path, first_line, last_line FROM traces
               JOIN functions f ON f.id = function_id JOIN source_files s ON s.id = file_id"""
        )
        text = pathlib.Path(path).read_text().splitlines()
        self.assertEqual((name, text[last - 1]), ("first_kernel", "}"))
        self.assertIn("void first_kernel(", text[first - 1])
        self.assertEqual(
            self.query("SELECT line, text FROM source_lines ORDER BY line"),
            list(enumerate(text[: last + 3], 1)),
        )

    def test_equal_launches_share_a_trace(self):
        self.trace("fill:5 " * 30 + "fill:6")
        self.assertEqual(self.value("SELECT count(*) FROM trace_sites"), 2)
        self.assertEqual(self.query("SELECT requests FROM site_summary"), [(5,)] * 30 + [(6,)])

    def test_site_has_its_source_line(self):
        self.trace("first_kernel:1", STANDIN_CUBIN=CUBIN)
        [(function, pc, file, line, source)] = self.query(
            "SELECT function, pc, file, line, source FROM site_summary"
        )
        self.assertEqual((function, pc, pathlib.Path(file).name), ("first_kernel", 16, "lines.cu"))
        self.assertEqual(source, pathlib.Path(file).read_text().splitlines()[line - 1].strip())

    def test_text_of_a_cupy_kernel_comes_from_its_cache(self):
        cubin = CUBIN.with_name("vanished_90.cubin")
        kept = self.folder / ".cupy/kernel_cache/0123abcd.cubin.cu"
        self.trace("raw_kernel:1", STANDIN_CUBIN=cubin, HOME=self.folder)
        kept.parent.mkdir(parents=True)
        kept.write_text("  the text\n" * 3)
        self.trace("raw_kernel:1", STANDIN_CUBIN=cubin, HOME=self.folder)
        self.trace("raw_kernel:1", STANDIN_CUBIN=cubin, CUPY_CACHE_DIR=kept.parent)
        self.assertEqual(
            self.query("SELECT file, source FROM site_summary ORDER BY launch_id"),
            [("/vanished/0123abcd.cubin.cu", None), *[(str(kept), "the text")] * 2],
        )

    def test_full_table_loses_only_the_launch_that_overflowed(self):
        self.trace("fill:1 sprawling:2 fill:3", table_size=16)
        self.assertEqual(self.outcomes(), ["measured", "table_full", "measured"])
        self.assertEqual(
            self.value("SELECT detail FROM launch_summary WHERE seq = 2"),
            f"{(100 - 16) * 2} requests found no room",
        )
        self.assertEqual(self.query("SELECT requests FROM site_summary"), [(1,), (3,)])

    def test_small_table_is_drained_in_time(self):
        self.trace("count_up:200", table_size=16)
        self.assertEqual(self.outcomes(), ["measured"] * 200)

    def test_stray_that_did_not_fault(self):
        last_inside = BUFFER_BYTES - LAST_LANE - 4
        self.trace(f"offset:{last_inside} fill:3 offset:{last_inside + 4} fill:70000")
        self.assertEqual(self.outcomes(), ["measured"] * 2)
        self.assertEqual(self.query(STRAYS), [(2, 69999, 31, 1, BUFFER_BYTES, 0)])

    def test_stray_after_a_fault(self):
        self.trace("fill:1 offset:100000000 faulting:7 sync")
        self.assertEqual(self.outcomes(), ["measured", "illegal_address"])
        self.assertEqual(
            self.query(STRAYS), [(2, 6, 31, 1, BUFFER_BYTES, 100000000 + LAST_LANE - BUFFER_BYTES)]
        )

    def test_fault_in_a_graph_is_laid_on_the_node_that_strayed(self):
        self.trace(
            "capture fill:1 offset:100000000 faulting:2 offset:0 fill:3 end_capture graph sync"
        )
        self.assertEqual(
            self.query("SELECT kernel FROM launch_summary WHERE status = 'faulted'"),
            [("faulting",)],
        )

    def test_code_that_cannot_be_patched(self):
        self.trace("fill:1 fill:2", "cannot patch", STANDIN_PATCH_ERROR=1)
        self.assertEqual(self.outcomes(), ["not_patched"] * 2)

    def test_another_subscriber(self):
        self.trace("fill:1", "another tool", STANDIN_SUBSCRIBE_ERROR=MAX_LIMIT_REACHED)


if __name__ == "__main__":
    unittest.main()
