"""Writes an environment's commands again, because each holds the path where it was installed.

The environment's own Python runs this. It needs no network, so a moved folder works without one.
"""

import sys
import sysconfig
import venv
from importlib.metadata import entry_points

from distlib.scripts import ScriptMaker


def main() -> None:
    builder = venv.EnvBuilder()
    builder.setup_scripts(builder.ensure_directories(sys.prefix))  # the `activate` scripts
    maker = ScriptMaker(None, sysconfig.get_path("scripts"))
    maker.clobber = True
    maker.variants = {""}
    if sys.platform != "win32":
        # distlib does not escape a path's " or $ for the shell, so each finds Python beside itself.
        maker.executable = '"$(dirname -- "$(realpath -- "$0")")/python"'
    for group in ("console_scripts", "gui_scripts"):
        scripts = [f"{entry.name} = {entry.value}" for entry in entry_points(group=group)]
        maker.make_multiple(scripts, {"gui": group == "gui_scripts"})


if __name__ == "__main__":
    main()
