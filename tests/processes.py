"""Running Python in another process, with pipes for its streams or with no streams at all."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

COMMAND = "from whaleview.cli import main; main()"
CRASH = "import faulthandler; faulthandler._sigsegv()"


def python(script, *arguments, **environment):
    """The output is bytes."""
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | environment,
        input=b"",
        capture_output=True,
        timeout=300,
    )


def python_without_streams(script, *arguments):
    """As after a double-click. Returns the exit status."""
    script = f"import sys; assert sys.stdout is sys.stderr is None\n{script}"
    if sys.platform == "win32":
        command = [Path(sys.executable).with_name("pythonw.exe")]
        flags = subprocess.DETACHED_PROCESS
    else:
        command = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", sys.executable]
        flags = 0
    command += ["-c", script, *map(str, arguments)]
    return subprocess.call(command, cwd=ROOT, creationflags=flags, timeout=300)
