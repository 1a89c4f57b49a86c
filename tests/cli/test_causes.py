"""Seeded random kernels of each kind: cause, rule, and predictions against the fixed form."""

import dataclasses
import random
import unittest

import simulated
from simulated import Kernel, Site
from support import document

EACH = 12


def flat(chance, *sites):
    return Kernel(
        "", list(sites), (chance.choice([64, 128, 256]), 1, 1), (chance.randint(2, 5), 1, 1)
    )


def rewritten(kernel, *addresses):
    return dataclasses.replace(
        kernel,
        sites=[
            dataclasses.replace(site, address=new) for site, new in zip(kernel.sites, addresses)
        ],
    )


def tiled(sites, block, size=(64, 64)):
    return Kernel("", sites, (*block[:2], 1), (-(-size[0] // block[0]), -(-size[1] // block[1]), 1))


# Each family gives a kernel, its first site's cause, and for each kind of fix how to apply it.


def contiguous(chance):
    width, start, sign = (
        chance.choice([1, 2, 4, 8, 16]),
        32 * chance.randint(1000, 2000),
        chance.choice([1, -1]),
    )
    kernel = flat(
        chance, Site(lambda t: start + width * (t.gx if sign > 0 else -1 - t.gx), width=width)
    )
    if width > 2 or sign < 0:
        return kernel, "ideal", {}
    vectors = kernel.grid[0] * kernel.block[0] * width // 16
    wide = Site(lambda t: start + 16 * t.gx if t.gx < vectors else None, width=16)
    return kernel, "ideal", {"vector_access": lambda _: dataclasses.replace(kernel, sites=[wide])}


def permuted(chance):
    mask = chance.randint(1, 31)
    return flat(chance, Site(lambda t: 4 * (t.gx ^ mask))), "ideal", {}


def broadcast(chance):
    sharing = chance.choice([2, 4, 8, 32, 4096])
    return flat(chance, Site(lambda t: 4 * (t.gx // sharing))), "broadcast", {}


def shifted(chance):
    width = chance.choice([2, 4, 8, 16])
    shift = width * chance.randint(1, 32 // width - 1)
    kernel = flat(chance, Site(lambda t: shift + width * t.gx, width=width))
    return (
        kernel,
        "misaligned",
        {"align_offset": lambda _: rewritten(kernel, lambda t: width * t.gx)},
    )


def odd_pitch(chance):
    pitch = 4 * (8 * chance.randint(16, 300) + chance.randint(1, 7))
    kernel = tiled([Site(lambda t: pitch * t.gy + 4 * t.gx)], (32, 4), (64, 16))
    return (
        kernel,
        "misaligned",
        {
            "pad_pitch": lambda _: rewritten(
                kernel, lambda t: -(-pitch // 128) * 128 * t.gy + 4 * t.gx
            )
        },
    )


def strided(chance):
    width, stride = chance.choice([4, 8, 16]), chance.randint(2, 70)
    kernel = flat(
        chance,
        Site(lambda t: width * stride * t.gx, chance.choice(["load", "store", "atomic"]), width),
    )
    return (
        kernel,
        "strided",
        {"struct_of_arrays": lambda _: rewritten(kernel, lambda t: width * t.gx)},
    )


def structs(chance):
    width, fields = chance.choice([4, 8]), chance.randint(2, 6)
    kernel = flat(
        chance,
        *(Site(lambda t, n=n: width * (fields * t.gx + n), width=width) for n in range(fields)),
    )
    fixes = {"struct_of_arrays": lambda _: rewritten(kernel, *[lambda t: width * t.gx] * fields)}
    if width * fields in (8, 16):
        fixes["vector_access"] = lambda _: dataclasses.replace(
            kernel, sites=[Site(lambda t: width * fields * t.gx, width=width * fields)]
        )
    return kernel, "interleaved", fixes


def chunks(chance):
    chunk = chance.randint(2, 9)
    kernel = flat(chance, Site(lambda t: 4 * (chunk * t.gx + t.i), trips=chunk))
    threads = kernel.block[0] * kernel.grid[0]
    return (
        kernel,
        "interleaved",
        {"interleave_lanes": lambda _: rewritten(kernel, lambda t: 4 * (t.gx + threads * t.i))},
    )


def down_columns(chance):
    pitch = 128 * chance.randint(2, 200)
    kernel = tiled(
        [Site(lambda t: pitch * t.gx + 4 * t.gy, "store")],
        chance.choice([(8, 32), (16, 16), (32, 4), (32, 8)]),
    )
    return (
        kernel,
        "block_shape",
        {
            "swap_dimensions": lambda fix: tiled(
                [Site(lambda t: pitch * t.gy + 4 * t.gx, "store")], fix["block"]
            )
        },
    )


def narrow(chance):
    pitch = 128 * chance.randint(2, 200)
    kernel = tiled(
        [Site(lambda t: pitch * t.gy + 4 * t.gx)],
        chance.choice([(2, 32), (4, 32), (4, 16), (2, 64)]),
    )
    return kernel, "block_shape", {"block_shape": lambda fix: tiled(kernel.sites, fix["block"])}


def transpose(chance):
    pitch = 128 * chance.randint(2, 200)
    along = Site(lambda t: pitch * t.gy + 4 * t.gx, array=1)
    kernel = tiled(
        [Site(lambda t: pitch * t.gx + 4 * t.gy, "store"), along], (32, chance.choice([4, 8, 32]))
    )
    return (
        kernel,
        "block_shape",
        {"shared_tile": lambda _: rewritten(kernel, along.address, along.address)},
    )


def idle_lanes(chance):
    period = chance.choice([2, 3, 4])
    return flat(chance, Site(lambda t: None if t.gx % period else 4 * t.gx)), "inactive_lanes", {}


def gather(chance):
    table = [4 * chance.randrange(1 << 20) for _ in range(2048)]
    return flat(chance, Site(lambda t: table[t.gx])), "scattered", {}


def tile_columns(chance):
    pitch = chance.choice([128, 256, 384, 512])
    kernel = tiled(
        [Site(lambda t: pitch * t.x + 4 * t.y, space="shared")],
        (32, chance.choice([2, 8])),
        (64, 16),
    )
    return (
        kernel,
        "bank_conflict",
        {"pad_shared": lambda _: rewritten(kernel, lambda t: (pitch + 4) * t.x + 4 * t.y)},
    )


FAMILIES = [
    contiguous,
    permuted,
    broadcast,
    shifted,
    odd_pitch,
    strided,
    structs,
    chunks,
    down_columns,
    narrow,
    transpose,
    idle_lanes,
    gather,
    tile_columns,
]


class Causes(simulated.Case):
    def explained(self, kernels):
        """Each kernel's sites, in the order of its code."""
        sites = sorted(
            document("explain", self.database(kernels))["sites"], key=lambda site: site["pc"]
        )
        return [[site for site in sites if site["kernel"] == kernel.name] for kernel in kernels]

    def assert_rule_holds(self, rule, kernel):
        """For every thread, and not just the samples."""
        code = compile(rule.replace("/", "//").replace("Idx.", "_"), "rule", "eval")
        site = kernel.sites[0]

        def by_rule(t):
            names = {
                "thread_x": t.x,
                "thread_y": t.y,
                "block_x": t.gx // kernel.block[0],
                "block_y": t.gy // kernel.block[1],
                "iteration": t.i,
            }
            return (
                None if site.address(t) is None else eval(code, {"alloc1": 0, "shared": 0, **names})
            )

        self.assertEqual(
            list(simulated.requests(kernel, dataclasses.replace(site, address=by_rule))),
            list(simulated.requests(kernel, site)),
            rule,
        )

    def assert_fix_holds(self, kernel, sites, kind, apply):
        fixes = [fix for site in sites for fix in site["fixes"] if fix["kind"] == kind]
        self.assertIn(kind, [fix["kind"] for fix in sites[0]["fixes"]])
        fixed = apply(fixes[0])
        predicted = sum(
            fix.get("predicted_sectors", fix.get("predicted_wavefronts")) for fix in fixes
        )
        cost, lines = simulated.totals(fixed, fixed.sites[: len(fixes)])
        self.assertEqual(
            (predicted, sum(fix.get("predicted_lines", 0) for fix in fixes)), (cost, lines), kind
        )
        return dataclasses.replace(fixed, name=f"{kernel.name}_{kind}")

    def test_every_family(self):
        for family in FAMILIES:
            cases = [family(random.Random(seed)) for seed in range(EACH)]
            kernels = [
                dataclasses.replace(case[0], name=f"{family.__name__}_{seed}")
                for seed, case in enumerate(cases)
            ]
            fixed = []
            for kernel, (_, cause, fixes), sites in zip(kernels, cases, self.explained(kernels)):
                with self.subTest(kernel.name):
                    self.assertEqual(sites[0]["cause"], cause)
                    self.assertEqual(bool(sites[0]["fixes"]), bool(fixes))
                    if family not in (permuted, broadcast, gather):
                        self.assert_rule_holds(sites[0]["rule"], kernel)
                    fixed += [
                        self.assert_fix_holds(kernel, sites, kind, apply)
                        for kind, apply in fixes.items()
                    ]
            self.assertLessEqual(
                {site["cause"] for sites in self.explained(fixed) for site in sites},
                {"ideal"},
                family,
            )

    def test_a_gather_gets_no_rule(self):
        [[site]] = self.explained([gather(random.Random(1))[0]])
        self.assertIsNone(site["rule"])

    def test_a_transpose_is_not_told_to_swap(self):
        [[store, load]] = self.explained([transpose(random.Random(1))[0]])
        self.assertEqual((store["fixes"][0]["kind"], load["fixes"]), ("shared_tile", []))
        self.assertNotIn("swap_dimensions", [fix["kind"] for fix in store["fixes"]])

    def test_only_a_copy_that_rearranges_gets_a_tile_in_place_of_a_warp_for_each_row(self):
        rows = Site(lambda t: 512 * t.gx + 4 * t.i, trips=128)
        stores = {
            "transposes": Site(lambda t: 65536 * t.i + 4 * t.gx, "store", trips=128, array=1),
            "sums": Site(lambda t: 4 * t.gx, "store", array=1),
            "sums_in_place": Site(lambda t: 4 * t.gx, "store", trips=128, array=1),
        }
        explained = self.explained([Kernel(name, [rows, store]) for name, store in stores.items()])
        self.assertEqual(
            [sites[0]["fixes"][0]["kind"] for sites in explained],
            ["shared_tile", "warp_per_row", "warp_per_row"],
        )

    def test_a_transpose_by_flat_index_gets_a_tile_and_one_column_does_not(self):
        def copy(name, address):
            return Kernel(
                name,
                [Site(address, "store"), Site(lambda t: 4 * t.gx, array=1)],
                (64, 1, 1),
                (128, 1, 1),
            )

        flat, by_block, *columns = (
            sites[0]
            for sites in self.explained(
                [
                    copy("flat", lambda t: 256 * (t.gx % 128) + 4 * (t.gx // 128)),
                    copy("by_block", lambda t: 512 * t.x + 4 * (t.gx // 64)),
                    copy("column", lambda t: 512 * t.gx),
                    copy("two_columns", lambda t: 512 * (t.gx % 4096) + 4 * (t.gx // 4096)),
                ]
            )
        )
        for site in (flat, by_block):
            self.assertEqual(
                (site["cause"], site["fixes"][0]["kind"], site["fixes"][0]["predicted_sectors"]),
                ("strided", "shared_tile", 64 * 128 // 8),
            )
        self.assertEqual(
            [fix["kind"] for site in columns for fix in site["fixes"]], ["struct_of_arrays"] * 2
        )

    def test_a_matrix_product_is_told_to_swap_where_all_of_it_gains(self):
        def product(row, column, block=(32, 8), b=lambda column, k: 256 * k + 4 * column):
            return tiled(
                [
                    Site(lambda t: 256 * getattr(t, row) + 4 * t.i, trips=8),
                    Site(lambda t: b(getattr(t, column), t.i), trips=8, array=1),
                    Site(
                        lambda t: 256 * getattr(t, row) + 4 * getattr(t, column), "store", array=2
                    ),
                ],
                block,
            )

        [[a, _, store]] = self.explained([product("gx", "gy", (32, 32))])
        fix = a["fixes"][0]
        self.assertEqual(
            (fix["kind"], fix["block"], store["fixes"][0]["block"]),
            ("swap_dimensions", [32, 32, 1], [32, 32, 1]),
        )
        fixed = product("gy", "gx", fix["block"])
        self.assertEqual(
            (fix["predicted_sectors"], fix["predicted_lines"]),
            simulated.totals(fixed, fixed.sites[:1]),
        )
        [[a, *_]] = self.explained([product("gx", "gy", b=lambda column, k: 256 * column + 4 * k)])
        self.assertNotIn("swap_dimensions", [fix["kind"] for fix in a["fixes"]])

    def test_a_site_that_no_shape_was_judged_for_gets_no_tile(self):
        starts = random.Random(1).sample(range(1000), 32)
        wandering = Site(lambda t: 1024 * t.gx + 4 * t.gy + 65536 * starts[t.gy // 2], array=2)
        down, along = (
            Site(lambda t: 1024 * t.gx + 4 * t.gy),
            Site(lambda t: 1024 * t.gy + 4 * t.gx, array=1),
        )
        [[site, *_]] = self.explained([tiled([wandering, along, *[down] * 20], (16, 16))])
        self.assertEqual(site["fixes"], [])

    def test_no_new_block_where_addresses_ignore_the_global_index(self):
        [[site]] = self.explained(
            [tiled([Site(lambda t: 1024 * t.y + 4 * t.x + 65536 * (t.gx // 4))], (4, 32))]
        )
        self.assertEqual((site["cause"], site["fixes"]), ("block_shape", []))

    def test_a_stencil_is_told_that_no_shift_helps(self):
        [[left, middle]] = self.explained(
            [Kernel("stencil", [Site(lambda t: 124 + 4 * t.gx), Site(lambda t: 128 + 4 * t.gx)])]
        )
        self.assertEqual(
            (left["cause"], left["fixes"], middle["cause"]), ("misaligned", [], "ideal")
        )
        self.assertIn("unlikely to pay", left["notes"][0])

    def test_a_bounds_check_makes_a_prediction_scaled(self):
        [[site]] = self.explained(
            [Kernel("guarded", [Site(lambda t: 32 * t.gx if t.gx < 704 else None)])]
        )
        self.assertEqual(
            (site["fixes"][0]["predicted_sectors"], site["fixes"][0]["scaled"]), (704 // 8, True)
        )


if __name__ == "__main__":
    unittest.main()
