"""Advice from a trace and what fast mode has, against the true speed-ups of real recordings."""

import statistics
import unittest

from test_tensors import PLANTED, comment_of

import simulated
from bench import predictions
from fewer_figures import as_fast
from support import document, prose

BASES = {"sectors": True, "durations": False}  # whether each has counts


class RoughAdvice(simulated.Case):
    def test_the_gallery(self):
        """It prints the figures of docs/time.md."""
        full = self.recording("gallery")
        for basis, with_counts in BASES.items():
            db = as_fast(full, with_counts)
            measured = predictions.measured_speedups(db)
            for name in ("held", "fit"):
                outcomes = [
                    predictions.Outcome(
                        pair["pair"],
                        predictions.predicted_speedup(db, pair)[0],
                        measured[pair["pair"]],
                    )
                    for pair in predictions.pairs_in(name)
                ]
                predictions.show_errors(f"from {basis}, {name}", outcomes)
                errors = [outcome.error for outcome in outcomes]
                advised = [each.measured for each in outcomes if each.predicted > predictions.PAYS]
                paying = [each for each in outcomes if each.measured > predictions.PAYS]
                with self.subTest(basis=basis, pairs=name):
                    self.assertLess(statistics.median(errors), 1.15)
                    self.assertLessEqual(
                        sum(error > 2 for error in errors), 3 if with_counts else 5
                    )
                    self.assertGreater(min(advised), 0.95)
                    self.assertLessEqual(sum(each <= predictions.PAYS for each in advised), 2)
                    self.assertLessEqual(
                        sum(each.predicted <= predictions.PAYS for each in paying), 4
                    )

    def test_only_the_planted_lines_get_advice(self):
        full = self.recording("pytorch-planted")
        for basis, most_error in (("sectors", 1.2), ("durations", 2.1)):
            changes = document("advise", as_fast(full, BASES[basis]))["changes"]
            self.assertCountEqual(map(comment_of, changes), PLANTED)
            for change in changes:
                error = change["predicted_speedup"] / PLANTED[comment_of(change)][1]
                self.assertTrue(1 / most_error < error < 1.2, change)

    def test_it_is_labelled(self):
        full = self.recording("tutorial-before")
        self.assertNotRegex(prose("advise", full), r"\brough")
        self.assertEqual(document("advise", full)["changes"][0]["predicted_from"], "counters")
        for basis, with_counts in BASES.items():
            db = as_fast(full, with_counts)
            self.assertEqual(document("advise", db)["changes"][0]["predicted_from"], basis)
            for verb in ("advise", "explain"):
                self.assertIn("x faster (roughly predicted).", prose(verb, db))
            for verb in ("advise", "report"):
                self.assertIn("Gains and limiters are rough", prose(verb, db))


if __name__ == "__main__":
    unittest.main()
