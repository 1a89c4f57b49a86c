"""`model`, against the sectors that matrix_fill was measured to have, and against simulation."""

import random
import unittest

import expected
import simulated
from support import document, output, prose


def site(*arguments):
    return document("model", *arguments)["sites"][0]


def joined(numbers):
    return ",".join(map(str, numbers))


class Model(simulated.Case):
    def test_matrix_fill(self):
        for blocks, sectors in expected.MATRIX_FILL.items():
            found = [
                site("--block", joined(block), "--stride", stride, "--size", "4096,4096")
                for block, stride in zip(blocks, ("16384,4", "4,16384"))
            ]
            self.assertEqual(
                [(each["requests"], each["sectors"]) for each in found],
                [(524288, count) for count in sectors],
            )

    def test_random_geometry(self):
        chance = random.Random(5)
        for _ in range(150):
            space = chance.choice(["global", "global", "shared"])
            width = 4 if space == "shared" else chance.choice([1, 2, 4, 8, 16])
            block = (
                chance.choice([1, 3, 8, 20, 32, 48]),
                chance.randint(1, 5),
                chance.randint(1, 3),
            )
            grid = (
                (1, 1, 1) if space == "shared" else (chance.randint(1, 5), chance.randint(1, 3), 1)
            )
            x, y, z, offset = (
                width * chance.choice([0, 1, 1, 2, 3, 32, 33, 250]) for _ in range(4)
            )
            kernel = simulated.Kernel(
                "",
                [
                    simulated.Site(
                        lambda t: offset + x * t.gx + y * t.gy + z * t.z, width=width, space=space
                    )
                ],
                block,
                grid,
            )
            arguments = [
                "--block",
                joined(block),
                "--grid",
                joined(grid),
                "--stride",
                joined((x, y, z)),
                "--width",
                width,
                "--offset",
                offset,
                "--space",
                space,
            ]
            found = site(*arguments)
            self.assertEqual(
                (found["sectors"] or found["wavefronts"], found["lines"] or 0),
                simulated.totals(kernel),
                arguments,
            )

    def test_wide_shared_loads_merge_phases_only_when_lanes_pair_up(self):
        cases = [
            (8, "32", "8", "load", 2),
            (8, "2,16", "0,8", "load", 1),
            (8, "2,16", "0,8", "store", 2),
            (8, "32", "16", "load", 4),
            (16, "32", "16", "load", 4),
            (16, "2,16", "0,16", "load", 2),
            (16, "16", "0", "load", 1),
            (16, "32", "128", "store", 32),
        ]
        for width, block, stride, op, wavefronts in cases:
            found = site(
                "--space",
                "shared",
                "--width",
                width,
                "--block",
                block,
                "--stride",
                stride,
                "--op",
                op,
                "--grid",
                1,
            )
            self.assertEqual(found["wavefronts"], wavefronts, (width, block, stride, op))

    def test_sweep(self):
        text = prose(
            "model", "--block", "8,32", "--stride", "16384,4", "--size", "4096,4096", "--sweep"
        )
        self.assertIn("4x64 2,097,152 4 4 100% ideal 8x32 4,194,304 8 8 50% block_shape", text)

    def test_sizes_as_people_type_them(self):
        clean = output("model", "--block", "8,32", "--stride", "16384,4")
        for block in ("8x32", "8X32", " 8, 32 ", "8 32", "8;32", "(8,32)", "8,32,1"):
            self.assertEqual(
                output("model", "--block", block, "--stride", "16384, 4", "--space", "GLOBAL"),
                clean,
                block,
            )

    def test_numbers_are_read_as_meant(self):
        for typed, meant in (
            ("0x80", "128"),
            ("0X80", "128"),
            ("4096*4,4", "16384,4"),
            ("4096 * 4, 0x4", "16384,4"),
            ("(1<<14),4", "16384,4"),
        ):
            block = "8,32" if "," in meant else "32"
            self.assertEqual(
                output("model", "--block", block, "--stride", typed),
                output("model", "--block", block, "--stride", meant),
                typed,
            )

    def test_an_index_counts_what_c_would(self):
        indices = [
            "i % 600 * 50 + i / 600",
            "i % 6 + 16 * (i / 6)",
            "4 * i + k % 4 + k / 4 * 65536",
            "(2 * t + 1) << k % 5",
            "t * 32 + (t ^ k) % 32",
            "blockIdx.x * 999 + (threadIdx.x >> 2 | 3) - k + 8",
            "(i & 0xf0) * 3 + ~t + 200",
        ]
        for index in indices:
            code = compile(index.replace("/", "//").replace("Idx.", "_"), "index", "eval")
            by_python = simulated.Site(
                lambda t: (
                    4
                    * eval(
                        code,
                        {"i": t.gx, "t": t.x, "k": t.i, "thread_x": t.x, "block_x": t.gx // 96},
                    )
                ),
                trips=8,
            )
            found = site("--index", index, "--block", 96, "--grid", 20, "--iterations", 8)
            self.assertEqual(
                (found["sectors"], found["lines"]),
                simulated.totals(simulated.Kernel("", [by_python], (96, 1, 1), (20, 1, 1))),
                index,
            )
            again = site("--index", found["index"], "--block", 96, "--grid", 20, "--iterations", 8)
            self.assertEqual((again["sectors"], again["index"]), (found["sectors"], found["index"]))

    def test_an_index_gets_a_cause_and_a_fix(self):
        found = site("--index", "512*i + k", "--iterations", 512)
        self.assertEqual(
            (found["cause"], found["fixes"][0]["kind"]), ("interleaved", "warp_per_row")
        )

    def test_an_index_as_people_type_it(self):
        clean = output("model", "--index", "32*threadIdx.x+i/4")
        for index in (
            " 32 * threadIdx.x + i / 4;\r\n",
            "32U*THREADIDX.X + I/4",
            "0x20*t + (blockIdx.x*blockDim.x + t)/4",
        ):
            self.assertEqual(output("model", "--index", index), clean, index)

    def test_bad_indices(self):
        causes = {
            "i +": "expected a number",
            "(i": "'\\)'",
            "i i": "expected an operator",
            "n * i": "'n' is not known",
            "i / 0": "divides by zero",
            "i % (t - 3)": "may divide by zero",
            "i << 70": "shifts by 70",
            "1.5 * i": "expected",
            "": "expected a number",
            "(" * 40 + "i" + ")" * 40: "nested more than 32",
            "i" + " + i" * 300: "longer than 1000",
            "i * 0x7fffffffffffff": "2\\^61",
        }
        for index, cause in causes.items():
            self.refused(cause, "model", "--index", index)

    def test_numbers_may_be_written_as_in_c(self):
        self.assertEqual(
            document(*"model --block 0x20,8 --stride 4096*4,0x8 --width 2*4 --offset 0x10".split()),
            document(*"model --block 32,8 --stride 16384,8 --width 8 --offset 16".split()),
        )

    def test_bad_geometry(self):
        for cause, *arguments in (
            ("--block", "--stride", 4),
            ("--block", "--block", 0, "--stride", 4),
            ("1,?024", "--block", "64,64", "--stride", "4,4"),
            ("--block", "--block", "wide", "--stride", 4),
            ("--width", "--block", 32, "--stride", 4, "--width", 3),
            ("multiples of the width", "--block", 32, "--stride", 6),
            ("thousands separator", "--block", 32, "--stride", "4,096"),
            ("thousands separator", "--block", 32, "--stride", 4, "--size", "1,024"),
            ("--space", "--block", 32, "--stride", 4, "--space", "texture"),
        ):
            self.refused(cause, "model", *arguments)


if __name__ == "__main__":
    unittest.main()
