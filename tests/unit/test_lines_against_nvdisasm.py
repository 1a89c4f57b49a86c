"""Every instruction has nvdisasm's chain of inlined calls, and its line is the user's own in it."""

import os
import pathlib
import re
import shutil
import subprocess
import sys
import unittest

BUILD = pathlib.Path(os.environ["SECTORLENS_BUILD"])
UNIT = BUILD / "tests/unit"
NVDISASM = shutil.which(os.environ.get("NVDISASM", "nvdisasm")) or shutil.which(
    BUILD / "fetched-tools/bin/nvdisasm"
)


def ours(cubin):
    text = subprocess.check_output([UNIT / "print_lines", cubin], text=True)
    rows = (line.split("\t") for line in text.splitlines())
    return {
        (function, int(offset)): [
            (os.path.normpath(file), int(line)) for line, file in zip(places[::2], places[1::2])
        ]
        for function, offset, *places in rows
    }


def theirs(cubin):
    """Yields each instruction with the innermost frame in the test's source, else the outermost,
    and then its chain."""
    function, chain, fresh = None, [], True
    for text in subprocess.check_output([NVDISASM, "-gi", "-c", cubin], text=True).splitlines():
        if found := re.match(r"\s*\.section\s+\.text\.([^,]+)", text):
            function, chain = found[1], []
        elif found := re.match(r'\s*//## File "([^"]+)", line (\d+)', text):
            chain = ([] if fresh else chain) + [(os.path.normpath(found[1]), int(found[2]))]
            fresh = False
        elif found := re.match(r"\s*/\*([0-9a-f]+)\*/", text):
            fresh = True
            own = [frame for frame in chain if frame[0].endswith("lines.cu")]
            yield (function, int(found[1], 16)), (own or chain[-1:])[:1] + chain or None


class Lines(unittest.TestCase):
    def test_every_instruction(self):
        for variant in ("lineinfo", "shifted", "debug", "linked"):
            for sm in (75, 90):
                with self.subTest(variant=variant, sm=sm):
                    cubin = UNIT / f"cubins/{variant}_{sm}.cubin"
                    found, expected = ours(cubin), dict(theirs(cubin))
                    chains = {tuple(chain) for chain in expected.values() if chain}
                    self.assertGreater(len(chains), 8)
                    if variant != "debug":  # a header's function in a helper in a kernel
                        self.assertGreaterEqual(max(map(len, chains)), 1 + 3)
                    self.assertEqual(
                        [],
                        [
                            (place, found.get(place), line)
                            for place, line in expected.items()
                            if found.get(place) != line
                        ][:5],
                    )


if __name__ == "__main__":
    if not NVDISASM:
        print("skipped: no nvdisasm (conda-forge has it as cuda-nvdisasm)")
        sys.exit(77)
    unittest.main()
