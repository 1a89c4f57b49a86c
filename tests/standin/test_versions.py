"""Libraries, drivers and chips that are older or newer than each other."""

import unittest

from harness import BUILD, MODES, STANDIN, Case

SECTORLENS = str(BUILD / "bin/sectorlens")
with_lanes = unittest.skipUnless("lanes" in MODES, "built without lanes")


class Versions(Case):
    def doctor(self, **settings):
        process = self.start(command=(SECTORLENS, "doctor"), collector=False, **settings)
        return " ".join(process.communicate()[0].split())

    def install(self, path, extra=b""):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(STANDIN.read_bytes() + extra)

    def test_cupti_suits_the_driver(self):
        for major in (12, 13):
            self.install(f"libcupti.so.{major}")
        for driver, major in ((12060, 12), (13000, 13)):
            text = self.doctor(
                cupti="", STANDIN_DRIVER=driver, LD_LIBRARY_PATH=f"{self.folder}:{STANDIN.parent}"
            )
            self.assertIn(f"CUPTI is {self.folder}/libcupti.so.{major},", text)
        self.assertIn(
            "cannot find CUPTI for this driver, which supports CUDA 11.8",
            self.doctor(cupti="", STANDIN_DRIVER=11080),
        )

    @with_lanes
    def test_the_sanitizer_suits_the_driver(self):
        for version in ("12.9", "13.1"):
            self.install(
                f"{version}/compute-sanitizer/libsanitizer-public.so",
                f"\0Cuda compilation tools, release {version}, V\0".encode(),
            )
        for driver, version in ((12060, "12.9"), (13000, "13.1")):
            text = self.doctor(
                sanitizer="",
                STANDIN_DRIVER=driver,
                CUDA_HOME=self.folder / "13.1",
                CUDA_PATH=self.folder / "12.9",
            )
            self.assertIn(f"{self.folder}/{version}/compute-sanitizer", text)

    def test_cupti_12_counts_only_inside_pushed_ranges(self):
        for mode in self.each_mode(["counters", "lean", "exact"]):
            self.record("fill:1 fill:1 fill:2", mode=mode, per_shape=1, STANDIN_CUPTI=28)
            self.assertEqual(self.outcomes(), ["measured", "per_shape_limit", "measured"])
            self.assertEqual(self.value("SELECT max(duration_inflated) FROM launches"), 0)

    def test_a_chip_newer_than_cupti_is_counted_by_its_availability_image(self):
        self.record(STANDIN_NEW_CHIP=1)
        self.assertEqual(self.outcomes(), ["measured"] * 3)

    def test_a_chip_that_cupti_refuses(self):
        self.record(
            warning=r"chip 'GX900' \(CUPTI_ERROR_STAND_IN, error 1\).*newer CUPTI",
            STANDIN_NEW_CHIP=2,
        )
        self.assertEqual(self.outcomes(), ["unknown_chip"] * 3)

    @with_lanes
    def test_a_refused_subscriber_is_laid_on_the_version(self):
        self.record(
            warning="may not suit this driver, which supports CUDA 12.6",
            mode="lanes",
            STANDIN_SUBSCRIBE_ERROR=999,
            STANDIN_DRIVER=12060,
        )

    @with_lanes
    def test_one_refused_patch_point_fails_no_module(self):
        for callback, warning in (
            ("bulk_reduce", None),
            ("matrix", "refuses to patch matrix accesses"),
        ):
            self.database.unlink(missing_ok=True)
            self.record(
                warning=warning, mode="lanes", STANDIN_REFUSED_PATCH="sectorlens_" + callback
            )
            self.assertEqual(self.outcomes(), ["measured"] * 3)

    @with_lanes
    def test_doctor_really_patches_and_counts(self):
        self.assertRegex(
            self.doctor(kernel="other"), "a small kernel was counted.* a small one was traced"
        )
        self.assertRegex(
            self.doctor(STANDIN_RANGE_ERROR=2),
            "PROBLEM A small kernel could not be counted on GPU 0: range_mismatch",
        )
        self.assertRegex(
            self.doctor(STANDIN_ADD_ERROR=1, STANDIN_DRIVER=11080),
            "PROBLEM A small kernel could not be traced .* build sectorlens with a "
            "toolkit of the driver's version",
        )


if __name__ == "__main__":
    unittest.main()
