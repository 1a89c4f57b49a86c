"""How the library gets into a process, and where the recording goes."""

import os
import shlex
import shutil
import socket
import subprocess
import unittest

from harness import COLLECTOR, PROGRAM, SANITIZE, Case


class Injection(Case):
    def test_injection_path_alone(self):
        self.finish(self.start(collector=False, CUDA_INJECTION64_PATH=COLLECTOR))
        self.assertEqual(self.outcomes(), ["measured"] * 3)
        self.assertEqual(os.listdir(self.folder), ["sectorlens.db"])

    def test_macros_in_the_name(self):
        process = self.start(db="%h-%p-%q{RANK}-100%%.db", RANK=5)
        self.finish(process)
        self.assertEqual(
            os.listdir(self.folder), [f"{socket.gethostname()}-{process.pid}-5-100%.db"]
        )

    def test_folder_with_a_percent_sign_is_no_macro(self):
        self.folder /= "50%p"
        self.folder.mkdir()
        self.record()
        self.assertEqual(os.listdir(self.folder), ["sectorlens.db"])

    def test_run_keeps_its_command_and_options(self):
        self.record("fill:1 it's:2", count=5, mode="lean")
        command, options = self.query("SELECT command, options FROM run_summary")[0]
        self.assertEqual(shlex.split(command), [PROGRAM, "fill:1", "it's:2"])
        self.assertEqual(options, "--mode lean --count 5")

    def test_only_the_entry_points_are_exported(self):
        listing = subprocess.check_output(["nm", "-D", "--defined-only", COLLECTOR], text=True)
        self.assertEqual(
            [line.split()[-1] for line in listing.splitlines()],
            ["InitializeInjection", "InitializeInjectionNvtx2"],
        )

    def test_no_library_of_the_programs_is_linked(self):
        self.assertNotRegex(
            subprocess.check_output(["readelf", "-d", COLLECTOR], text=True),
            r"NEEDED.*(sqlite|libcu|libsanitizer)",
        )


@unittest.skipIf(SANITIZE, "a sanitized library cannot be preloaded into other programs")
class Preload(Case):
    def shells(self):
        for shell in filter(shutil.which, ("sh", "bash", "zsh")):
            (self.folder / shell / "below").mkdir(parents=True)
            yield shell

    def test_process_without_cuda_leaves_nothing(self):
        process = self.start(command=("sh", "-c", "ls; echo said; exit 4"), mode="nonsense")
        self.assertEqual(self.finish(process, status=4), "said\n")
        self.assertEqual(os.listdir(self.folder), [])

    def check_children(self, name, **settings):
        top = self.folder
        program = shlex.quote(PROGRAM)
        for shell in list(self.shells()):
            with self.subTest(shell):
                self.folder = top / shell
                self.finish(
                    self.start(
                        command=(shell, "-c", f"{program}; cd below; {program}; true"), **settings
                    )
                )
                self.assertEqual(list(self.folder.rglob("*.db")), [self.folder / name])
                self.assertEqual(
                    self.query("SELECT recording_id FROM run_summary", self.folder / name),
                    [(1,), (1,)],
                )

    def test_children_share_the_default_file(self):
        self.check_children("sectorlens.db")

    def test_children_share_a_relative_file(self):
        self.check_children("named.db", db="named.db")

    def test_children_keep_a_named_recording(self):
        self.check_children("named.db", db="named.db", recording="mine")
        self.assertEqual(
            self.query("SELECT name FROM recordings", self.folder / "named.db"), [("mine",)]
        )

    def test_another_injected_tool_is_left_in_place(self):
        for shell in self.shells():
            process = self.start(
                command=(shell, "-c", f"{shlex.quote(PROGRAM)}; echo $CUDA_INJECTION64_PATH"),
                CUDA_INJECTION64_PATH="libm.so.6",
            )
            self.assertRegex(self.finish(process, "already names libm.so.6"), "\nlibm.so.6\n$")
            self.assertFalse(self.database.exists())


if __name__ == "__main__":
    unittest.main()
