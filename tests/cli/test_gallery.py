"""The gallery's causes, first fixes and predictions, on a recording from a real GPU."""

import unittest

import gallery
import simulated
from support import recording


class Gallery(simulated.Case):
    def test_each_first_fix_predicts_its_fixed_kernel(self):
        self.assertGreaterEqual(sum(pair["first"] == "yes" for pair in gallery.pairs()), 25)
        self.assertEqual(gallery.faults(recording("gallery", self.folder)), [])


if __name__ == "__main__":
    unittest.main()
