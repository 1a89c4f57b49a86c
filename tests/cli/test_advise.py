"""`advise` on recordings, and how the other verbs follow it."""

import dataclasses
import math
import re
import unittest

import simulated
from simulated import Kernel, Site, copy
from support import SECTORLENS, document, output, prose, recording, run

FIELDS = "kernel file line origin kind text assumes pays predicted_speedup predicted_saving_ns"


def first_of_each(items):
    return list(dict.fromkeys(item["kernel"] for item in items))


class Timed(simulated.Case):
    def setUp(self):
        super().setUp()
        self.db = recording("patterns", self.folder)

    def test_changes_that_pay_come_largest_first(self):
        advice = document("advise", self.db)
        savings = [change["predicted_saving_ns"] for change in advice["changes"]]
        self.assertEqual(savings, sorted(savings, reverse=True))
        self.assertAlmostEqual(sum(savings), advice["predicted_saving_ns"], delta=len(savings))
        self.assertLess(sum(savings), advice["gpu_time_ns"])
        self.assertEqual(advice["changes"][0]["kind"], "keep_in_registers")
        for change in advice["changes"]:
            self.assertLessEqual(set(FIELDS.split()), set(change))
            self.assertTrue(change["pays"] and change["predicted_speedup"] > 1.15, change)

    def test_what_does_not_pay_is_listed_only_on_request(self):
        idle = {"float3_copy", "shifted_float"}
        self.assertFalse(idle & set(first_of_each(document("advise", self.db)["changes"])))
        others = [c for c in document("advise", self.db, "--all")["changes"] if not c["pays"]]
        self.assertLessEqual(idle, set(first_of_each(others)))
        self.assertIn(f"Not worth it {len(others)} lines have a fix", prose("advise", self.db))
        self.assertIn("Gains under 15%", prose("advise", self.db, "--all", "-k", "float3_copy"))

    def test_all_of_the_time_is_accounted_for(self):
        advice = document("advise", self.db)
        self.assertAlmostEqual(sum(advice["time_ns"].values()), advice["gpu_time_ns"], delta=10)
        self.assertRegex(prose("advise", self.db), r"No fix known \d+% .* hashed_gather.*scattered")

    def test_a_line_of_two_kernels_is_one_change(self):
        [change] = [c for c in document("advise", self.db)["changes"] if len(c["kernels"]) > 1]
        self.assertEqual(set(first_of_each(change["kernels"])), {"local_array", "local_uniform"})
        parts = sum(kernel["predicted_saving_ns"] for kernel in change["kernels"])
        self.assertAlmostEqual(change["predicted_saving_ns"], parts, delta=2)

    def test_it_fits_a_screen_and_the_report_two(self):
        self.assertLessEqual(len(output("advise", self.db).splitlines()), 60)
        self.assertLessEqual(len(output("report", self.db).splitlines()), 50)
        self.assertNotIn("One warp is", output("report", self.db))
        for flags in (["--verbose"], ["-k", "regex:stride"]):
            self.assertIn("One warp is", output("report", self.db, *flags))

    def test_a_total_of_chosen_kernels_says_so(self):
        self.assertNotIn("chosen kernels", prose("advise", self.db))
        for flag in ("-k", "--exclude-kernel"):
            self.assertIn("only the chosen kernels", prose("advise", self.db, flag, "stride_32"))

    def test_markdown_is_short_enough_for_a_comment(self):
        db = self.recording("gallery")
        text = output("advise", db, "--format", "markdown")
        self.assertEqual(
            re.findall(r"(?m)^(?:### |\| )(\d+)", text), [str(n) for n in range(1, 14)]
        )
        self.assertRegex(text, r"and \d+ smaller changes")
        whys = [str(change["why"]) for change in document("advise", db)["changes"]]
        self.assertNotIn("only fewer launches would help", " ".join(whys))

    def test_every_verb_has_one_order(self):
        kernels = first_of_each(document("report", self.db)["kernels"])
        explained = document("explain", self.db)
        self.assertEqual(first_of_each(explained["lines"]), kernels)
        savings = [kernel["predicted_saving_ns"] for kernel in explained["kernels"]]
        self.assertEqual(savings, sorted(savings, reverse=True))

    def test_explain_gives_the_limiter_and_each_fix_its_time(self):
        explained = document("explain", self.db)
        kernels = {kernel["kernel"]: kernel for kernel in explained["kernels"]}
        self.assertEqual(kernels["stride_32"]["limiter"], "dram")
        self.assertEqual(kernels["contiguous_float4"]["predicted_speedup"], 1)
        site = next(site for site in explained["sites"] if site["kernel"] == "stride_8")
        speedup = site["fixes"][0]["predicted_speedup"]
        self.assertEqual(speedup, kernels["stride_8"]["predicted_speedup"])
        self.assertIn(f"{speedup:.1f}x faster", prose("explain", self.db, "-k", "stride_8"))

    def test_the_report_can_be_sorted(self):
        for order, field in (("Time", "gpu_time_ns"), ("bandwidth", "dram_gigabytes_per_s")):
            values = [k[field] for k in document("report", self.db, "--sort", order)["kernels"]]
            self.assertEqual(values, sorted(values, reverse=True))
        names = first_of_each(document("report", self.db, "--sort", "name")["kernels"])
        self.assertEqual(names, sorted(names))
        self.refused("saving, time, .* or name, not 'size'", "report", self.db, "--sort", "size")

    def test_another_chip_is_said_to_be_uncalibrated(self):
        self.assertNotIn("uncalibrated", prose("advise", self.db))
        simulated.change(self.db, "UPDATE devices SET compute_capability = '8.6'")
        for verb in ("advise", "report"):
            self.assertEqual(prose(verb, self.db).count("uncalibrated"), 1)

    def test_diff_sets_the_prediction_beside_the_measurement(self):
        before, after = (recording(f"tutorial-{when}", self.folder) for when in ("before", "after"))
        [pair] = document("diff", before, after)["kernels"]
        [change] = document("advise", before)["changes"]
        self.assertAlmostEqual(pair["predicted_speedup"], change["predicted_speedup"])
        self.assertLess(abs(math.log(pair["predicted_speedup"] / pair["measured_speedup"])), 0.2)
        self.assertRegex(prose("diff", before, after), "6.7x measured, .* predicted for swap_dim")
        self.assertNotIn("predicted", prose("diff", after, before))

    def test_a_librarys_kernel_gets_no_advice_about_its_insides(self):
        changes = document("advise", recording("pytorch-train", self.folder), "--all")["changes"]
        self.assertLessEqual({change["kind"] for change in changes}, {"tensor_layout"})

    def test_time_that_cannot_be_judged(self):
        text = prose("advise", recording("pytorch-matmul", self.folder))
        self.assertIn("Not judged 100% of GPU time", text)
        text = output("advise", recording("matrix_fill-counters", self.folder))
        self.assertTrue(text.endswith("sectorlens advise -- ./matrix_fill 8 32 4 32\n"), text)


class Simulated(simulated.Case):
    def test_without_durations_traffic_ranks_and_no_time_is_predicted(self):
        kernels = [copy("slight", 2), copy("gross", 8), copy("fine")]
        kernels[0].sites[0].line = 20
        advice = document("advise", self.database(kernels))
        self.assertEqual(first_of_each(advice["changes"]), ["gross", "slight"])
        unknown = [advice["changes"][0][name] for name in FIELDS.split()[-3:]]
        self.assertEqual([advice["gpu_time_ns"], *unknown], [None] * 4)

    def test_shapes_and_instances_of_a_line_are_one_change(self):
        kernels = [copy("k<int>", 8), copy("k<int>", 8, grid=(12, 1, 1)), copy("k<float>", 8)]
        [change] = document("advise", self.database(kernels))["changes"]
        self.assertEqual([kernel["grid_x"] for kernel in change["kernels"]], [12, 6, 6])

    def test_a_kernel_without_line_information_is_still_the_users(self):
        bare = Kernel("bare", [Site(lambda t: 32 * t.gx, file=None)])
        [change] = document("advise", self.database([bare]))["changes"]
        self.assertEqual((change["kernel"], change["file"], change["line"]), ("bare", None, None))
        self.assertIn("-lineinfo", prose("advise", self.database([bare])))

    def test_launches_outside_the_sample_take_the_median(self):
        skipped = copy(outcome=("skipped", "per_shape_limit", None))
        db = self.database([copy(duration=900_000), copy(), copy(), *[skipped] * 7], "counters")
        self.assertEqual(document("advise", db)["gpu_time_ns"], 1_800_000)
        self.assertTrue(prose("advise", db).startswith("GPU time about 1.8 ms in 10 launches."))
        self.assertNotIn("per_shape_limit", prose("advise", db))

    def test_kernels_that_were_left_out_are_not_judged(self):
        left_out = copy("other", outcome=("skipped", "kernel_filter", None))
        self.assertIn(
            "The totals leave out 2 launches of other",
            prose("advise", self.database([copy(), left_out, left_out], "counters")),
        )

    def test_times_that_read_too_long_give_way_to_true_ones(self):
        db = self.database([copy(duration=3000), *[copy(duration=10_000)] * 3], "counters")
        simulated.change(db, "UPDATE launches SET duration_inflated = duration_ns > 3000")
        self.assertEqual(document("advise", db)["gpu_time_ns"], 12_000)
        simulated.change(db, "UPDATE launches SET duration_inflated = 1")
        self.assertIn("7 µs or more too long", prose("advise", db))

    def test_what_went_wrong_comes_before_any_change(self):
        never = copy("smooth", grid=(0, 1, 1), outcome=("rejected", "empty_grid", "grid.x is 0"))
        self.assertRegex(prose("advise", self.database([copy(stride=8), never])), "never ran.* Fix")

    def test_names_stay_text_in_markdown(self):
        name = "<img src=x>[a](b) *@team* #1 | `x`"
        kernel = copy(name, 8)
        kernel.sites[0] = dataclasses.replace(kernel.sites[0], source="```\n# </pre>")
        page = self.folder / "advice.md"
        output("advise", self.database([kernel]), "-o", page)
        before, code, after = re.split(r"^````$", page.read_text(), flags=re.MULTILINE)
        self.assertEqual(code, "\n```\\x0a# </pre>\n")
        self.assertIn("### 1. kernels.cu:10", before)
        self.assertNotRegex(after, r"(?<!\\)[<\[`|]|@team|#1")

    def test_bad_arguments(self):
        db = self.database([copy()])
        self.refused("text, json or markdown", "advise", db, "--format", "csv")
        self.refused("put -- before it", "advise", SECTORLENS)
        self.refused("put -- before it", "advise", "sh", "-c", "true")
        self.assertEqual(run(SECTORLENS, "advise", db, "--format", " MD ").returncode, 0)


if __name__ == "__main__":
    unittest.main()
