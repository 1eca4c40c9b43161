#!/usr/bin/env python3
"""Sets whaleview up in this folder, the first time, and runs it.

python3 run.py                    the window, on the demo
python3 run.py ARGUMENTS...       the same as: whaleview ARGUMENTS...
python3 run.py test [...]         the tests; further arguments go to pytest
python3 run.py install EXTRA      an optional extra: train, dask, lint or benchmark
python3 run.py install launcher   whaleview's icon among the applications, on macOS and Linux
"""

# Python 2.7 must be able to read this file, to say which Python to get.
import sys

from bootstrap import pythons

if __name__ == "__main__":
    pythons.require_suitable(__file__, sys.argv[1:])

    from bootstrap.commands import main

    sys.exit(main(sys.argv[1:]))
