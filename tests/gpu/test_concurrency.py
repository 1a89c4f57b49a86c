"""Work that the GPU starts of its own accord, and kernels that wait for each other."""

from test_programs import blocks_measured

import harness
from harness import program, result
from support import prose, rows

OK, OUT, LATE = "measured", "kernel_filter", "earlier_work_running"
IMPATIENT = ("--patience", 1)


def outcomes(db):
    sql = "SELECT ifnull(reason, status) FROM launch_summary ORDER BY launch_id"
    return [outcome for (outcome,) in rows(db, sql)]


def graph_totals(db):
    sql = """SELECT ifnull(store_sectors, reason) FROM launch_summary
             WHERE kind = 'graph' ORDER BY launch_id"""
    return [total for (total,) in rows(db, sql)]


class DeviceLaunches(harness.GpuTest):
    def test_no_launch_has_anothers_figures(self):
        followers = [2 + i % 7 for i in range(200)]

        def check(mode, db):
            many = [] if mode == "exact" else [1, *followers, *followers]
            self.assertEqual(blocks_measured(db), [*many, 1, 2, 2])
            sql = (
                "SELECT min(store_sectors), min(detail) FROM launch_summary WHERE kernel = 'parent'"
            )
            [(sectors, detail)] = rows(db, sql)
            self.assertGreaterEqual(sectors, 1 + 24 + 40)
            self.assertIn("launched from the device", detail)
            self.assertIn("parent launches kernels from the device", prose("report", db))

        many = program("device_launches", "children", "few_children")
        self.each_mode(many, check, ["counters", "lanes"])
        self.each_mode(program("device_launches", "few_children"), check, ["exact"])

    def test_in_graphs(self):
        def check(mode, db):
            self.assertEqual(
                blocks_measured(db), [1, 2, 3, 1, 3] if mode == "exact" else [1, 3] * 2
            )
            if mode == "exact":
                self.assertEqual(outcomes(db)[-3:-1], ["dynamic_graph"] * 2)
                return
            with_children, with_graph = graph_totals(db)
            self.assertGreaterEqual(with_children, 16 + 65)
            self.assertTrue(
                with_graph >= 48 if mode == "counters" else with_graph == "dynamic_graph"
            )

        self.each_mode(program("device_launches", "children_in_graph", "graph_from_device"), check)


class Graphs(harness.GpuTest):
    def test_a_loop_has_its_total_or_nothing(self):
        def check(mode, db):
            self.assertEqual(blocks_measured(db), [1, 2])
            [total] = graph_totals(db)
            if mode == "exact":
                self.assertEqual(total, "dynamic_graph")
            else:  # with the driver's own stores
                self.assertIn(total, range(5 * 49, 5 * 64))
            if mode == "lanes":
                sql = "SELECT sum(sectors) FROM site_summary WHERE function = 'touch'"
                self.assertEqual(rows(db, sql), [(8 + 240 + 16,)])

        self.each_mode(program("changing_graphs", "loop"), check)

    def test_disabled_and_changed_nodes(self):
        def check(mode, db):
            nodes = [] if mode == "counters" else [2, 3, 4, 2, 4, 2, 3, 4, 2, 9, 4]
            self.assertEqual(blocks_measured(db), [*nodes, 1])
            self.assertEqual(graph_totals(db), [] if nodes else [72, 48, 72, 120])

        self.each_mode(program("changing_graphs", "edits"), check)

    def test_green_contexts(self):
        self.each_mode(
            program("changing_graphs", "green"),
            lambda _, db: self.assertEqual(blocks_measured(db), [1, 2, 3, 4, 5]),
        )


class Waiting(harness.GpuTest):
    """`unchanged` shows that the program did not have to give up."""

    def test_launches_that_are_not_measured_stay_concurrent(self):
        for mode in harness.MODES:
            db = self.unchanged(
                mode, program("waiting", "kernel", "alternate", "value"), "-k", "touch"
            )
            self.assertEqual(
                outcomes(db), [OK, OUT, OUT, OK, *[OK, OUT] * 9, OK, OUT, OUT, OK], mode
            )

    def test_a_measured_launch_gives_way(self):
        for mode in ("counters", "lanes"):
            db = self.unchanged(
                mode, program("waiting", "kernel", "host"), "--exclude-kernel", "spin", *IMPATIENT
            )
            self.assertEqual(
                outcomes(db)[:7],
                [OK, OUT, LATE, OK, OK, OUT, OK if mode == "lanes" else LATE],
                mode,
            )

    def test_a_stream_that_waits_for_a_value(self):
        db = self.unchanged("counters", program("waiting", "value"), *IMPATIENT)
        self.assertEqual(outcomes(db), [OK, LATE, LATE, OK])

    def test_tracing_lets_them_run_together(self):
        db = self.unchanged("lanes", program("waiting", "kernel", "host", "value"))
        self.assertEqual(outcomes(db), [OK] * 12)

    def test_a_moving_queue_is_waited_for(self):
        for mode in ("counters", "lanes"):
            db = self.unchanged(mode, program("waiting", "backlog"), "-k", "touch", *IMPATIENT)
            self.assertEqual(blocks_measured(db), [7], mode)

    def test_a_long_kernel_is_its_own(self):
        self.assertEqual(outcomes(self.unchanged("counters", program("waiting", "slow"))), [OK] * 2)

    def test_a_stall_is_reported(self):
        done = result("counters", program("waiting", "kernel"), *IMPATIENT)
        self.assertIn("gave up", done.out)
        self.assertRegex(done.err, r"launch 2 \(spin\) has not ended .* --exclude-kernel spin -- ")


if __name__ == "__main__":
    harness.main()
