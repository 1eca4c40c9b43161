"""Run the tests in Windows' Python, under Wine.

python -m windows.tests              the files that windows/tests.txt lists
python -m windows.tests ARGUMENTS    those arguments go to pytest instead
"""

import hashlib
import os
import sys
import threading
from pathlib import Path

from windows import runtime
from windows.runtime import BUILD, ROOT
from windows.wine import Wine, install_system_packages, windows_path

FOLDER = BUILD / "wine-tests"
LOCK_FILE = ROOT / "requirements" / "test.txt"
TEST_LIST = Path(__file__).with_name("tests.txt")
TIME_LIMIT_S = 45 * 60  # to end a hang, so it is far above what the tests take


def prepare(wine: Wine, python_folder: Path) -> None:
    """Install Windows' Python, unless it is there from the same lock file and scripts."""
    install_system_packages()
    inputs = [LOCK_FILE, ROOT / "pyproject.toml", *sorted(TEST_LIST.parent.glob("*.py"))]
    state = hashlib.sha256(b"".join(path.read_bytes() for path in inputs) + bytes(ROOT))
    stamp = python_folder / f"installed-{state.hexdigest()[:12]}"
    if stamp.exists():
        return
    print("Installing Windows' Python.", flush=True)
    wine.create()
    runtime.install_python(python_folder)
    runtime.install_libraries(python_folder, LOCK_FILE)
    runtime.install_wheels(python_folder, "--no-deps", "--no-build-isolation", "-e", str(ROOT))
    (checkout,) = runtime.site_packages(python_folder).glob("*whaleview.pth")
    checkout.write_text(windows_path(ROOT), "utf-8")
    stamp.touch()


def listed_tests() -> list[str]:
    lines = TEST_LIST.read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def main(arguments: list[str]) -> int:
    wine = Wine(FOLDER / "prefix")
    python_folder = FOLDER / "python"
    prepare(wine, python_folder)
    # pytest's compiled tests hold their paths, so those of Linux are of no use here.
    variables = {"PYTHONPYCACHEPREFIX": r"C:\pycache"}
    arguments = arguments or ["-n", str(os.cpu_count()), *listed_tests()]
    command = ["-m", "pytest", "-p", "no:cacheprovider", *arguments]
    time_limit = threading.Timer(TIME_LIMIT_S, wine.stop)
    time_limit.start()
    try:
        tests = wine.popen(python_folder / "python.exe", *command, env=variables, cwd=ROOT)
        for line in tests.stdout or ():
            print(line, end="", flush=True)
        return tests.wait()
    finally:
        time_limit.cancel()
        wine.stop()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
