"""Counted, traced and predicted figures against the right answers, ncu and each other."""

import csv
import io
import itertools
import shutil
import statistics
import unittest

import expected
import gallery
import harness
import sample_codec
from harness import program, recorded, result, workload
from support import document, rows

FIGURES = """SELECT load_requests, load_sectors, store_requests, store_sectors FROM
             launch_summary ORDER BY seq"""
L1 = [
    f"l1tex__t_{what}_pipe_lsu_mem_global_op_{op}.sum"
    for op in ("ld", "st")
    for what in ("requests", "sectors")
]
PATTERNS = workload("patterns")
DURATION = "gpu__time_duration.sum"
REPEATS = 5
FILL = workload("matrix_fill", 8, 32, 4, 32)
FILLS = [
    (workload("matrix_fill", *cols, *by_rows, "--repeat", REPEATS), sectors)
    for (cols, by_rows), sectors in expected.MATRIX_FILL.items()
]
WORKLOADS = [command for command, _ in FILLS] + [
    PATTERNS,
    workload("merge_sort", "--elements", 24576),
    workload("long_loop", "--iterations", 5000),
    workload("stencil", "--launches", 4),
    workload("stencil", "--3d", "--launches", 4),
    workload("texture_lut"),
]
RANDOM = program("random_patterns", "global", 500)
SHARED = program("random_patterns", "shared")
ATOMICS = program("random_patterns", "atomics", 60)
ASYNC = program("random_patterns", "async", 400)
COPIES = program("random_patterns", "copies")
CONTENTION = program("traced", "contention")
LINES = [program(name) for name in ("lines", "lines_shifted", "lines_debug", "lines_rdc")]
needs_ncu = unittest.skipUnless(
    shutil.which("ncu") or any(harness.RESULTS.glob("*-ncu.json")), "ncu is not installed"
)


def setUpModule():
    harness.run_together(
        [*WORKLOADS, FILL, RANDOM, SHARED, ATOMICS, ASYNC, COPIES, CONTENTION, *LINES]
    )
    if shutil.which("ncu"):
        harness.in_threads([(ncu_table, command) for command in WORKLOADS])


def ncu_table(command):
    metrics = ",".join([*L1, DURATION])
    return result("ncu", command, "--print-units", "base", "--metrics", metrics).out


def ncu_values(command, metrics):
    """For each launch, those of its L1 counts and its duration that `metrics` names."""
    text = ncu_table(command)
    launches = {}
    for row in csv.DictReader(io.StringIO(text[text.index('"ID"') :])):
        launches.setdefault(row["ID"], {})[row["Metric Name"]] = float(
            row["Metric Value"].replace(",", "")
        )
    return [tuple(values[name] for name in metrics) for values in launches.values()]


def ncu_wavefronts(command, *flags):
    """For each launch, the shared wavefronts at each offset in its code."""
    text = result("ncu", command, "--section", "SourceCounters", "--page", "source", *flags).out
    tables = []
    for row in csv.reader(io.StringIO(text)):
        if row and row[0] == "Address":
            column, start = row.index("L1 Wavefronts Shared"), None
            tables.append({})
        elif tables and row and row[0].startswith("0x"):
            start = start or int(row[0], 16)
            if int(row[column]):
                tables[-1][int(row[0], 16) - start] = int(row[column])
    return tables[::2] if tables[::2] == tables[1::2] else tables  # some versions print each twice


def ncu_wavefronts_in_order(command):
    """The same without offsets, which ncu gives much faster for long kernels."""
    metric = "memory_l1_wavefronts_shared"
    text = result(
        "ncu", command, "--metrics", metric, "--page", "raw", "--print-metric-instances", "values"
    ).out
    _units, *launches = csv.DictReader(io.StringIO(text[text.index('"ID"') :]))
    instances = (launch[metric].partition("(")[2].rstrip(")").split(";") for launch in launches)
    return [[int(value) for value in values if int(value)] for values in instances]


def traced_wavefronts(db, kernels="%"):
    found = {}
    sql = """SELECT launch_id, pc, wavefronts FROM site_summary WHERE space = 'shared' AND
             kernel LIKE ? ORDER BY 1"""
    for launch, pc, wavefronts in rows(db, sql, kernels):
        found.setdefault(launch, {})[pc] = wavefronts
    return list(found.values())


class Counters(harness.GpuTest):
    def test_matrix_fill_has_the_right_sectors(self):
        for command, sectors in FILLS:
            for mode in harness.MODES:
                self.assertEqual(
                    rows(self.unchanged(mode, command), FIGURES),
                    [(0, 0, 524288, n) for n in sectors for _ in range(REPEATS)],
                )

    def test_plain_preload_leaves_one_finished_file(self):
        db = self.unchanged("preload", FILL)
        self.assertEqual(rows(db, "SELECT mode, finished FROM run_summary"), [("counters", 1)])
        self.assertEqual([row[3] for row in rows(db, FIGURES)], [4194304, 4194304])
        self.assertEqual(list(db.parent.glob(db.name + "?*")), [])

    def test_patterns_have_the_right_sectors(self):
        for mode in ["lean", *harness.MODES]:
            for op, answers in (
                ("load", expected.PATTERN_LOADS),
                ("store", expected.PATTERN_STORES),
            ):
                found = {
                    k: (r, s)
                    for k, r, s in rows(
                        self.unchanged(mode, PATTERNS),
                        f"SELECT kernel, {op}_requests, {op}_sectors FROM launch_summary",
                    )
                }
                for kernel, (requests, sectors) in answers.items():
                    self.assertEqual(found[kernel][1], sectors, (mode, kernel))
                    if mode != "counters":
                        self.assertEqual(
                            found[kernel][0], None if mode == "lean" else requests, (mode, kernel)
                        )

    @needs_ncu
    def test_exact_equals_ncu(self):
        for command in WORKLOADS:
            with self.subTest(command=command):
                self.assertEqual(
                    rows(self.unchanged("exact", command), FIGURES), ncu_values(command, L1)
                )

    @needs_ncu
    def test_durations_are_within_a_tenth_of_ncus(self):
        for command, _ in FILLS:
            ours = rows(
                recorded("counters", command), "SELECT duration_ns FROM launch_summary ORDER BY seq"
            )
            theirs = ncu_values(command, [DURATION])
            for first in (0, REPEATS):
                medians = [
                    statistics.median(ns for (ns,) in run[first : first + REPEATS])
                    for run in (ours, theirs)
                ]
                self.assertAlmostEqual(
                    medians[0] / medians[1], 1, delta=0.1, msg=f"{command}: {medians}"
                )

    def test_metrics_by_old_names_use_replay_and_say_so(self):
        done = result(
            "counters",
            FILL,
            "--metrics",
            "global_store_requests,GST_EFFICIENCY launch__thread_count",
        )
        self.assertIn("replayed", done.err)
        values = dict(rows(done.db, "SELECT metric, min(value) FROM launch_metric GROUP BY 1"))
        self.assertEqual(values[L1[2]], 524288)
        self.assertEqual(
            values["smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct"], 50
        )
        self.assertEqual(values["launch__thread_count"], 4096 * 4096)


class Lanes(harness.GpuTest):
    def test_traced_equals_counted_on_the_workloads(self):
        for command in WORKLOADS:
            with self.subTest(command=command):
                traced, counted = (
                    rows(self.unchanged(mode, command), FIGURES) for mode in ("lanes", "exact")
                )
                silent = (
                    1 if command == workload("texture_lut") else None
                )  # printf's code is the driver's
                self.assertEqual(traced[:silent], counted[:silent])
                self.assertEqual(
                    rows(recorded("lanes", command), "SELECT * FROM stray_summary"), []
                )

    def test_traced_equals_counted_on_random_patterns(self):
        traced = rows(recorded("lanes", RANDOM), FIGURES)
        requests = (
            "--metrics",
            "global_load_requests,global_store_requests",
        )  # in fewer passes than exact
        counted = rows(recorded("lean", RANDOM, *requests), FIGURES)
        self.assertEqual(traced, counted)
        self.assertEqual(len(traced), 500)
        self.assertGreater(len(set(traced)), 400)

    def test_launches_after_the_sampled_ones_count_the_same(self):
        sql = """SELECT launch_id, pc, requests, active_lanes, bytes, sectors, ideal_sectors,
                 lines, wavefronts, ideal_wavefronts, histogram FROM site_summary ORDER BY 1,
                 2"""

        def traces(db):
            return [
                [site[1:] for site in sites]
                for _, sites in itertools.groupby(rows(db, sql), lambda site: site[0])
            ]

        for command, launches in ((RANDOM, 494), (SHARED, 15)):
            once = traces(recorded("lanes", command))
            self.assertEqual(len(once), launches)  # six random launches have no active lane
            self.assertTrue(
                traces(recorded("lanes", [*command, "--repeat", 18]))
                == [trace for trace in once for _ in range(18)],
                command,
            )
        stencil = workload("stencil", "--launches", 20)
        self.assertEqual(
            rows(recorded("lanes", stencil), FIGURES), rows(recorded("exact", stencil), FIGURES)
        )

    def test_local_and_atomic_sectors_equal_the_counters(self):
        for space, op, metric in (
            ("local", "load", "local_op_ld"),
            ("local", "store", "local_op_st"),
            ("global", "atomic", "op_red"),
        ):
            traced = rows(
                recorded("lanes", PATTERNS),
                """SELECT kernel, sum(sectors) FROM site_summary WHERE space = ? AND op = ?
                   GROUP BY 1""",
                space,
                op,
            )
            counted = rows(
                recorded("exact", PATTERNS),
                """SELECT kernel, value FROM launch_metric JOIN launch_summary USING
                   (launch_id) WHERE metric LIKE ? AND value ORDER BY 1""",
                f"%{metric}.sum",
            )
            self.assertEqual((traced, len(traced)), (counted, 2))

    @needs_ncu
    def test_wavefronts_equal_ncus(self):
        random = traced_wavefronts(recorded("lanes", SHARED))
        self.assertEqual(sum(map(len, random)), 1500)
        self.assertEqual(random, ncu_wavefronts(SHARED))
        self.assertEqual(
            traced_wavefronts(recorded("lanes", PATTERNS), "transpose%"),
            ncu_wavefronts(workload("patterns", "transpose_tile", "transpose_padded")),
        )

    def test_atomics_on_one_address_equal_the_counters(self):
        traced = """SELECT sum(sectors) FROM site_summary WHERE op = 'atomic' GROUP BY
                    launch_id ORDER BY launch_id"""
        counted = """SELECT sum(value) FROM launch_metric
                     WHERE metric LIKE '%_op_atom.sum' OR metric LIKE '%_op_red.sum'
                     GROUP BY launch_id HAVING sum(value) ORDER BY launch_id"""
        expected = [(163840,), (5120,), (163840,), (163840,)]
        self.assertEqual(
            [
                rows(recorded("lanes", CONTENTION), traced),
                rows(recorded("exact", CONTENTION), counted),
            ],
            [expected] * 2,
        )
        ours, theirs = (
            rows(recorded("lanes", ATOMICS), traced),
            rows(recorded("exact", ATOMICS), counted),
        )
        self.assertEqual((len(ours), len(theirs)), (60, 60))
        # Over many lines, L1 now and then takes a sector twice.
        more = sorted(hardware - trace for (trace,), (hardware,) in zip(ours, theirs))
        self.assertEqual(more[:-3], [0] * 57)
        self.assertLessEqual(more[-1], 2)

    def test_sectors_of_asynchronous_copies_equal_the_counters(self):
        sql = "SELECT load_sectors FROM launch_summary ORDER BY seq"
        self.assertEqual(rows(recorded("lanes", ASYNC), sql), rows(recorded("lean", ASYNC), sql))
        self.assertEqual(
            rows(recorded("lanes", CONTENTION), FIGURES),
            rows(recorded("exact", CONTENTION), FIGURES),
        )

    @needs_ncu
    def test_wavefronts_of_asynchronous_copies_equal_ncus(self):
        traced = [
            [sites[pc] for pc in sorted(sites)]
            for sites in traced_wavefronts(recorded("lanes", COPIES))
        ]
        self.assertEqual([len(sites) for sites in traced], [100] * 4)
        counted = ncu_wavefronts_in_order(COPIES)
        self.assertEqual(traced[:3], counted[:3])
        # A cp.async.cg whose lanes read the same bytes many times over can take more.
        more = [theirs - ours for ours, theirs in zip(traced[3], counted[3])]
        self.assertEqual(more[:8], [0] * 8)
        self.assertGreaterEqual(more.count(0), 97)
        self.assertLessEqual(set(more), set(range(7)))

    def test_the_analysis_costs_a_request_as_the_patch_does(self):
        for command in (RANDOM, SHARED, ATOMICS, ASYNC, PATTERNS):
            self.assertEqual(sample_codec.miscosted(recorded("lanes", command)), [], command)

    def test_causes(self):
        sites = document("explain", recorded("lanes", PATTERNS))["sites"]
        self.assertEqual(expected.causes(sites), sorted(expected.PATTERN_CAUSES.items()))

    def test_source_lines_in_every_kind_of_build(self):
        for command in LINES:
            sql = """SELECT DISTINCT kernel, line, source FROM site_summary WHERE space =
                     'global' AND file LIKE '%/lines.cu'"""
            found = rows(self.unchanged("lanes", command), sql)
            shift = 13 if "shifted" in command[0].name else 0
            self.assertLessEqual(
                {
                    ("first_kernel", 9 + shift),
                    ("static_kernel", 9 + shift),
                    ("first_kernel", 14 + shift),
                },
                {row[:2] for row in found},
                command,
            )
            if not shift:
                self.assertIn(("first_kernel", 9, "return in[i * 2];"), found)
        self.assertEqual(
            rows(recorded("lanes", LINES[0]), "SELECT line FROM site_summary WHERE op = 'atomic'"),
            [(19,)],
        )

    def test_a_full_table_is_reported(self):
        db = self.unchanged("lanes", SHARED, "--table-size", 16)
        self.assertEqual(
            rows(db, "SELECT DISTINCT status, reason, load_sectors FROM launch_summary"),
            [("lost", "table_full", None)],
        )

    def test_two_modes_are_joined(self):
        kernels = document("report", recorded("counters,lanes", PATTERNS))["kernels"]
        self.assertEqual({kernel["agreement"] for kernel in kernels}, {"agree"})


class Predictions(harness.GpuTest):
    def test_predicted_equals_measured_on_the_patterns(self):
        sites = document("explain", recorded("lanes", PATTERNS))["sites"]
        for kind, bad, fixed, space, op in expected.PATTERN_FIXES:
            with self.subTest(kind=kind, kernel=bad):
                predicted = expected.totals(sites, bad, space, op, kind)
                self.assertEqual(predicted, expected.totals(sites, fixed, space, op))
                if space == "global" and op != "atomic":
                    self.assertEqual(
                        [(predicted[0],)],
                        rows(
                            recorded("counters", PATTERNS),
                            f"SELECT {op}_sectors FROM launch_summary WHERE kernel = ?",
                            fixed,
                        ),
                    )

    def test_each_first_fix_in_the_gallery_predicts_its_fixed_kernel(self):
        pairs = workload("patterns", "--pairs", "--repeat", 5)
        self.assertEqual(gallery.faults(recorded("counters,lanes", pairs)), [])

    def test_predicted_equals_measured_for_new_blocks(self):
        sites = document("explain", recorded("lanes", FILL))["sites"]
        self.assertEqual(
            sorted(site["fixes"][0]["kind"] for site in sites), ["block_shape", "swap_dimensions"]
        )
        for fix in (site["fixes"][0] for site in sites):
            fixed = recorded(
                "counters,lanes",
                workload("matrix_fill", 32, 32, *fix["block"][:2]),
                "-k",
                "store_by_rows",
            )
            self.assertEqual(
                rows(fixed, "SELECT sectors, lines FROM site_summary"),
                [(fix["predicted_sectors"], fix["predicted_lines"])],
            )
            self.assertEqual(
                rows(
                    fixed,
                    "SELECT DISTINCT store_sectors FROM launch_summary WHERE status = 'measured'",
                ),
                [(fix["predicted_sectors"],)],
            )


if __name__ == "__main__":
    harness.main()
