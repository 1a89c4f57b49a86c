"""The fast mode, against `counters` and on work that overlaps."""

from test_frameworks import TRAIN, job, needs
from test_programs import CALLS, FAULT, PER_THREAD, scenario

import harness
from harness import program, recorded, result, workload
from support import rows

OK, JOINT = "measured", "joint"
LAUNCHES = "launch_summary JOIN launch_detail USING (launch_id)"
NOT_LOADS = "ifnull(store_sectors, l1_other_sectors)"
WRONG_IN_STEADY = """SELECT seq, load_sectors FROM launch_summary
                     WHERE load_sectors <> 8 * grid_x * iif(seq % 3 = 1, 100000, 1)"""
OVERLAPPING = program("overlapping", "dependent", "full", "queued")


def outcomes(db, condition="1"):
    sql = f"""SELECT coalesce(reason, iif(joint, 'joint', NULL),
                              iif(load_sectors >= 0, status, NULL))
              FROM {LAUNCHES} WHERE {condition} ORDER BY launch_id"""
    return [outcome for (outcome,) in rows(db, sql)]


def blocks_counted(db):
    """The grids of the launches of `touch` that have counts, each of which must be its own."""
    sql = f"""SELECT grid_x, load_sectors, {NOT_LOADS}, l2_write_sectors FROM {LAUNCHES}
              WHERE kernel = 'touch' AND load_sectors >= 0 ORDER BY launch_id"""
    found = rows(db, sql)
    wrong = [row for row in found if row[1:] != (0, 8 * row[0], 8 * row[0])]
    assert not wrong, wrong
    return [row[0] for row in found]


def all_stores(db):
    return sum(
        rows(db, f"SELECT total({NOT_LOADS}) FROM {table}")[0][0]
        for table in (LAUNCHES, "joint_summary")
    )


class AgainstCounters(harness.GpuTest):
    def both(self, column, fast, counted):
        sql = (
            f"SELECT kernel, {column} FROM launch_summary WHERE mode <> 'lanes' ORDER BY launch_id"
        )
        return rows(fast, sql), rows(counted, sql)

    def test_loads_of_the_gallery(self):
        pairs = workload("patterns", "--pairs", "--repeat", 5)
        fast, counted = recorded("fast", pairs), recorded("counters,lanes", pairs)
        self.assertEqual(set(outcomes(fast)), {OK})
        self.assertEqual(*self.both("load_sectors", fast, counted))

    @needs("torch")
    def test_loads_of_training(self):
        fast = recorded("fast", TRAIN)
        self.assertEqual(*(result(mode, TRAIN).out.split()[-1] for mode in ("fast", "plain")))
        self.assertEqual(*self.both("load_sectors", fast, recorded("preload", TRAIN)))

    def test_l2_writes_and_durations_of_matrix_fill(self):
        fill = workload("matrix_fill", 32, 32, 32, 32, "--repeat", 5)
        fast, counted = recorded("fast", fill), recorded("counters", fill)
        # Timing lengthens a kernel whose warps are as short as these.
        for column, least, most in (("l2_write_sectors", 0.98, 1.02), ("duration_ns", 0.9, 1.5)):
            ours, theirs = self.both(column, fast, counted)
            self.assertEqual(len(ours), 10)
            for (_, one), (_, other) in zip(ours, theirs):
                self.assertTrue(least < one / other < most, (column, one, other))


class Attribution(harness.GpuTest):
    def test_copies_and_memsets_are_kept_apart(self):
        db = self.unchanged("fast", program("overlapping", "transfers", "pauses"))
        self.assertEqual(blocks_counted(db), [1, 2, 3, 4] * 2 + [1, 2, 3])
        self.assertEqual(rows(db, "SELECT count(dram_read_sectors) FROM launch_summary"), [(11,)])
        sql = """SELECT ifnull(direction, kind), bytes FROM transfer_summary
                 WHERE after_seq > 0 AND duration_ns > 0 ORDER BY start_ns"""
        kinds = ["device_to_device", "memset", "host_to_device", "device_to_host"]
        self.assertEqual(rows(db, sql), [(kind, size) for size in (256, 1 << 22) for kind in kinds])

    def test_a_long_kernel_and_its_neighbours(self):
        db = recorded("fast", program("overlapping", "lengthy"))
        self.assertEqual(blocks_counted(db), [1, 2, 3])
        sql = "SELECT load_sectors FROM launch_summary WHERE kernel = 'reread'"
        self.assertEqual(rows(db, sql), [(8 * 200000000,)])

    def test_on_one_core_it_changes_no_count(self):
        db = recorded("fast", ["taskset", "-c", 0, *program("overlapping", "steady")])
        self.assertEqual(outcomes(db)[-10:], [OK] * 10)
        self.assertEqual(rows(db, WRONG_IN_STEADY), [])

    def test_every_call_stream_thread_reset_and_fork(self):
        for command in (CALLS, PER_THREAD):
            db = self.unchanged("fast", command)
            self.assertEqual(blocks_counted(db)[:5], [1, 2, 3, 4, 5])
            self.assertLessEqual(set(outcomes(db)), {OK, JOINT})
            self.assertEqual(
                all_stores(db), rows(db, "SELECT 8 * sum(grid_x) FROM launch_summary")[0][0]
            )

    def test_graphs(self):
        db = self.unchanged("fast", scenario("graphs"))
        sql = "SELECT grid_x FROM launch_summary WHERE duration_ns > 0 ORDER BY 1"
        self.assertEqual([blocks for (blocks,) in rows(db, sql)], [1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8])
        self.assertEqual((blocks_counted(db)[-1], all_stores(db)), (8, 8 * 45))

    def test_loops_edits_and_green_contexts(self):
        db = self.unchanged("fast", program("changing_graphs", "loop", "edits", "green"))
        [(total,)] = rows(db, f"SELECT {NOT_LOADS} FROM {LAUNCHES} WHERE kind = 'graph'")
        self.assertIn(total, range(5 * 49, 5 * 120))  # with the driver's own, of every kind
        self.assertLessEqual(set(outcomes(db)), {OK, JOINT})
        self.assertEqual(blocks_counted(db)[:2], [1, 2])

    def test_a_parent_includes_its_children(self):
        db = self.unchanged("fast", program("device_launches", "few_children"))
        self.assertEqual(blocks_counted(db), [1, 2, 2])
        [(sectors, detail)] = rows(
            db, f"SELECT min({NOT_LOADS}), min(detail) FROM {LAUNCHES} WHERE kernel = 'parent'"
        )
        self.assertGreaterEqual(sectors, 1 + 24 + 40)
        self.assertIn("launched from the device", detail)

    def test_graphs_that_launch_from_the_device(self):
        db = self.unchanged(
            "fast", program("device_launches", "children_in_graph", "graph_from_device")
        )
        self.assertEqual((blocks_counted(db), set(outcomes(db))), ([1, 3] * 2, {OK}))
        sql = f"SELECT {NOT_LOADS} FROM {LAUNCHES} WHERE kind = 'graph' ORDER BY launch_id"
        [(with_children,), (with_graph,)] = rows(db, sql)
        self.assertTrue(with_children >= 16 + 65 and with_graph >= 48)

    def test_launches_before_a_fault_keep_their_figures(self):
        db = self.unchanged("fast", FAULT)
        self.assertEqual(outcomes(db)[:3], [OK, OK, "illegal_address"])
        self.assertEqual(blocks_counted(db), [1, 2])

    def test_a_second_process_spoils_launches_and_changes_no_count(self):
        steady = program("overlapping", "steady")
        other = 'CUDA_INJECTION64_PATH= "$0" "$1" "$1" "$1" & "$0" "$1"; kill $!'
        db = recorded("fast", ["sh", "-c", other, *steady])
        self.assertEqual(set(outcomes(db)), {OK, "other_process"})
        self.assertEqual(rows(db, WRONG_IN_STEADY), [])


class Concurrency(harness.GpuTest):
    """`unchanged` shows that the program did not have to give up."""

    def test_kernels_that_wait_for_each_other_or_the_host(self):
        waiting = program("waiting", "kernel", "host", "value")
        db = self.unchanged("fast", waiting)
        self.assertEqual(outcomes(db)[:8], [OK, JOINT, JOINT, OK] * 2)
        self.assertLessEqual(set(outcomes(db)), {OK, JOINT})
        self.assertEqual(blocks_counted(db), [1, 2] * 3)

    def test_sampling_can_begin_while_a_kernel_waits(self):
        db = self.unchanged("fast", program("waiting", "kernel"), "--skip", 2)
        self.assertEqual(outcomes(db)[-1], OK)

    def test_nccl_needs_no_exemption(self):
        self.assertLessEqual(set(outcomes(self.unchanged("fast", scenario("peer")))), {OK, JOINT})

    def test_dependent_cooperative_and_queued_launches(self):
        db = self.unchanged("fast", OVERLAPPING)
        self.assertEqual(result("plain", OVERLAPPING).out.count("released"), 3)
        self.assertEqual(outcomes(db)[:4], [OK, JOINT, JOINT, OK])
        self.assertEqual(set(outcomes(db, "kernel = 'touch'")), {OK})
        self.assertEqual(len(blocks_counted(db)), 906)

    @needs("torch")
    def test_torch_profiler_still_runs(self):
        self.assertEqual(set(outcomes(self.unchanged("fast", job("torch_profiler")))), {OK})


if __name__ == "__main__":
    harness.main()
