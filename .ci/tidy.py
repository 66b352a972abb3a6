"""Runs clang-tidy on source files, reading each folder's headers only once.

Most of clang-tidy's time goes on the headers. So the files of a folder that are
compiled alike are first checked joined, as one file. If that finds anything, if
only two static functions of one name, they are split and checked again, down to
single files. Only what is found in a single file is reported.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from bisect import bisect_left
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

# A change of macros makes the check for repeated includes start afresh.
SEAM = "\n#undef TOPK_NEXT_FILE\n"


def find_blamed(files: list[Path], report: str) -> list[Path]:
    """Returns the files in whose part of the joined text there is an error."""
    ends = list(accumulate((file.read_text() + SEAM).count("\n") for file in files))
    lines = re.findall(rf"{re.escape(str(files[0]))}:(\d+):\d+: error", report)
    return sorted({files[bisect_left(ends, int(line))] for line in lines})


def split_commands(build: Path, folder: Path) -> None:
    """Writes the build's compilation database to `folder`, with a command for each
    source in place of the one for each unity file that includes several."""
    entries = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        joined = Path(entry["file"])
        sources = [entry["file"]]
        if joined.parent.name == "Unity":
            sources = re.findall(r'#include "(.*)"', joined.read_text())
        for source in sources:
            command = entry["command"].replace(entry["file"], source)
            entries.append(entry | {"file": source, "command": command})
    (folder / "compile_commands.json").write_text(json.dumps(entries))


@dataclass(frozen=True)
class Tidy:
    database: Path
    verbose: bool

    def run(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["clang-tidy-22", "-p", self.database, "--quiet", *arguments],
            check=False,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run_joined(self, files: list[Path]) -> subprocess.CompletedProcess[str]:
        """The joined text poses as the first file, and so gets its flags."""
        with tempfile.TemporaryDirectory() as folder:
            joined, overlay = Path(folder, "joined.cpp"), Path(folder, "overlay.json")
            joined.write_text(SEAM.join(file.read_text() for file in files))
            root = {
                "type": "file",
                "name": str(files[0]),
                "external-contents": str(joined),
            }
            overlay.write_text(
                json.dumps({"version": 0, "use-external-names": False, "roots": [root]})
            )
            return self.run(f"--vfsoverlay={overlay}", files[0])

    def check(self, files: list[Path]) -> bool:
        alone = len(files) == 1
        result = self.run(files[0]) if alone else self.run_joined(files)
        if result.returncode == 0:
            return True
        if alone or self.verbose:
            print(result.stdout, end="", flush=True)
        if alone:
            return False
        blamed = find_blamed(files, result.stdout)
        if len(blamed) in (0, len(files)):
            blamed = files[: len(files) // 2]
        return self.check(blamed) & self.check([f for f in files if f not in blamed])

    def form_batches(self, files: list[Path]) -> list[list[Path]]:
        @cache
        def is_analysed(folder: Path) -> bool:
            return (
                "clang-analyzer" in self.run("--list-checks", folder / "_.cpp").stdout
            )

        database = json.loads((self.database / "compile_commands.json").read_text())
        flags = defaultdict(list)
        for entry in database:
            flags[Path(entry["file"])].append(entry["command"].split(" -o ")[0])
        batches = defaultdict(list)
        for file in files:
            alone = (
                file not in flags
                # The static analyser skips a function that it has seen called.
                or is_analysed(file.parent)
                # bugprone-exception-escape follows every chain of calls from it.
                or "\nint main(" in file.read_text()
            )
            batches[file if alone else (file.parent, *flags[file])].append(file)
        return sorted(batches.values(), key=len, reverse=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--verbose", action="store_true", help="show why files could not be joined"
    )
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    database = arguments.build / "tidy"
    database.mkdir(exist_ok=True)
    split_commands(arguments.build, database)
    tidy = Tidy(database, arguments.verbose)
    batches = tidy.form_batches([file.resolve() for file in arguments.files])
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(tidy.check, batches))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
