"""The packages, unpacked away from the build."""

import re
import shutil
import unittest

import simulated
from support import BUILD, run


class Packages(simulated.Case):
    def check(self, generator, pattern, *unpack):
        """`unpack` is a command, with None for the package."""
        run(
            "cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder
        ).check_returncode()
        [package] = self.folder.glob(pattern)
        run(
            *(package if word is None else word for word in unpack), cwd=self.folder
        ).check_returncode()
        [command] = self.folder.glob("*/bin/sectorlens")
        prefix = command.parent.parent.rename(self.folder / "moved here")
        command = prefix / "bin" / "sectorlens"
        for file in (
            "libexec/sectorlens/matrix_fill",
            "share/man/man1/sectorlens.1",
            "share/doc/sectorlens/docs/schema.md",
        ):
            self.assertTrue((prefix / file).exists(), file)
        self.assertEqual([file.name for file in prefix.rglob("*.so*")], ["libsectorlens.so"])
        self.assertLessEqual(
            set(re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", command).stdout)),
            {"libc", "libm", "libdl", "libpthread", "ld"},
        )
        injected = run(
            command, "record", "--", "printenv", "CUDA_INJECTION64_PATH", cwd=self.folder
        )
        self.assertEqual(
            injected.stdout, f"{prefix.resolve()}/lib/libsectorlens.so\n", injected.stderr
        )
        self.assertIn(
            "strided", run(command, "explain", self.database([simulated.copy(stride=2)])).stdout
        )

    @unittest.skipUnless((BUILD / "collector" / "patch.fatbin").exists(), "built without lanes")
    def test_an_installed_copy_finds_the_sanitizer_library_of_its_build(self):
        for more in ([], ["--component", "fetched"]):
            run("cmake", "--install", BUILD, "--prefix", self.folder, *more).check_returncode()
        done = run(
            self.folder / "bin" / "sectorlens",
            "record",
            "--mode",
            "lanes",
            "--",
            "true",
            cwd=self.folder,
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_archive(self):
        self.check("TGZ", "*.tar.gz", "tar", "xf", None)

    @unittest.skipUnless(
        shutil.which("dpkg-shlibdeps") and shutil.which("file"), "dpkg-dev or file is not installed"
    )
    def test_debian_package(self):
        self.check("DEB", "*.deb", "dpkg-deb", "-x", None, ".")


if __name__ == "__main__":
    unittest.main()
