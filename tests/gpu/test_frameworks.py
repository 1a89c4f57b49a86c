"""PyTorch, Triton, JAX, CuPy and cuBLAS, with no set-up beyond the one command."""

import importlib.util
import os
import sys
import unittest
from pathlib import Path

import harness
from harness import recorded, result
from support import SOURCE, document, rows

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # other tests share the GPU
NEEDS = {
    "torch_features": "torch",
    "torch_compile": "torch",
    "torch_profiler": "torch",
    "triton_kernel": "triton",
    "jax_function": "jax",
    "cupy_kernel": "cupy",
}
TRAIN = [sys.executable, SOURCE / "tests" / "bench" / "train.py", 1, 1, 1]
STATUSES = "SELECT DISTINCT status, reason FROM launch_summary"


def job(name):
    return [sys.executable, Path(__file__).with_name("frameworks.py"), name]


def installed(package):
    return importlib.util.find_spec(package) or any(harness.RESULTS.glob("*frameworks.py*"))


def needs(package):
    return unittest.skipUnless(installed(package), f"{package} is not installed")


def setUpModule():
    harness.run_together(
        [job(name) for name, package in NEEDS.items() if installed(package)]
        + ([TRAIN] if installed("torch") else [])
    )


class Frameworks(harness.GpuTest):
    def all_measured(self, _, db):
        self.assertEqual(rows(db, STATUSES), [("measured", None)])
        self.assertGreater(rows(db, "SELECT sum(store_sectors) FROM launch_summary")[0][0], 0)
        self.assertEqual(document("report", db)["findings"], [])

    @needs("torch")
    def test_training(self):
        loss = result("plain", TRAIN).out.splitlines()[-1]
        for mode in ("preload", "lanes"):
            self.all_measured(mode, recorded(mode, TRAIN))
            self.assertEqual(result(mode, TRAIN).out.splitlines()[-1], loss)
        counted, traced = (
            rows(
                recorded(mode, TRAIN),
                "SELECT kernel, nvtx_range, load_sectors, store_sectors FROM launch_summary",
            )
            for mode in ("preload", "lanes")
        )
        self.assertEqual([row[:2] for row in counted], [row[:2] for row in traced])
        self.assertGreater(sum(a == b for a, b in zip(counted, traced)), 0.9 * len(counted))

    @needs("torch")
    def test_cublas_graphs_and_pythons_sqlite(self):
        def check(mode, db):
            self.all_measured(mode, db)
            self.assertEqual(
                rows(
                    db,
                    "SELECT count(*) FROM samples JOIN sites ON id = site_id WHERE space "
                    "= 'shared' AND address >> 24",
                ),
                [(0,)],
            )
            kinds = rows(db, "SELECT kind FROM launch_summary WHERE nvtx_range = 'graph'")
            self.assertEqual(kinds, [("graph",)] if mode == "counters" else [("graph_node",)] * 2)

        self.each_mode(job("torch_features"), check)

    @needs("torch")
    def test_torch_compile(self):
        self.each_mode(job("torch_compile"), self.all_measured, ["counters", "lanes"])

    @needs("torch")
    def test_torch_profiler_still_runs(self):
        def check(_, db):
            adds = rows(
                db,
                "SELECT status, store_sectors FROM launch_summary WHERE kernel LIKE "
                "'%CUDAFunctorOnSelf_add%'",
            )
            self.assertEqual(adds, [("measured", 8192)] * 2)

        self.each_mode(job("torch_profiler"), check, ["counters", "lanes"])

    @needs("torch")
    def test_torchrun(self):
        db = recorded(
            "lanes",
            [
                sys.executable,
                "-m",
                "torch.distributed.run",
                "--nproc-per-node",
                2,
                "--master-addr",
                "127.0.0.1",
                *TRAIN[1:],
            ],
        )
        self.all_measured("lanes", db)
        self.assertEqual(
            rows(
                db, "SELECT count(DISTINCT pid), count(DISTINCT recording_id) FROM launch_summary"
            ),
            [(2, 1)],
        )

    @needs("triton")
    def test_triton_with_source_lines(self):
        self.each_mode(job("triton_kernel"), self.all_measured, ["counters", "lanes"])
        worst = document("explain", recorded("lanes", job("triton_kernel")), "-k", "every_other")[
            "sites"
        ][0]
        self.assertEqual(
            (worst["cause"], worst["source"]),
            ("strided", "tl.store(target + index, tl.load(source + index * 2))"),
        )

    def source_and_origin(self, name, kernel):
        sql = """SELECT s.source, o.source FROM site_summary s
                 JOIN launch_origin o USING (launch_id) WHERE kernel = ? AND op = 'load'"""
        return rows(recorded("lanes", job(name), "--stacks", "on"), sql, kernel)

    @needs("triton")
    def test_triton_has_both_lines(self):
        [(inside, origin)] = self.source_and_origin("triton_kernel", "every_other")
        self.assertIn("tl.load(source + index * 2)", inside)
        self.assertEqual(origin, "every_other[(32,)](source, target)")

    @needs("cupy")
    def test_cupy_has_both_lines(self):
        self.assertEqual(
            self.source_and_origin("cupy_raw_kernel", "every_third"),
            [("out[threadIdx.x] = in[3 * threadIdx.x];", "kernel((1,), (256,), (source, target))")],
        )

    @needs("torch")
    def test_stacks_of_several_threads(self):
        db = recorded("lanes", job("torch_threads"), "--stacks", "on")
        sql = """SELECT function, count(*) FROM launch_summary
                 LEFT JOIN launch_origin USING (launch_id) GROUP BY 1"""
        [(function, launches)] = rows(db, sql)
        self.assertIn("train", function)
        self.assertGreater(launches, 4 * 30 * 4)

    @needs("jax")
    def test_jax(self):
        self.each_mode(job("jax_function"), self.all_measured, ["counters", "lanes"])

    @needs("cupy")
    def test_cupy(self):
        self.each_mode(job("cupy_kernel"), self.all_measured, ["counters", "lanes"])


if __name__ == "__main__":
    harness.main()
