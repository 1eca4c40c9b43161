#!/bin/sh
# Double-click this on a Mac. It opens in Terminal, sets whaleview up the first time, and starts it.
cd "$(dirname "$0")" || exit

is_usable() {
    # Until Apple's developer tools are installed, this one only offers to install them.
    if [ "$(uname)" = Darwin ] && [ "$(command -v "$1")" = /usr/bin/python3 ]; then
        xcode-select -p || return
    fi
    "$1" -c ""
} >/dev/null 2>&1

start() {
    # Any Python will do here, because run.py looks for a suitable one.
    for python in python3 /usr/local/bin/python3 /opt/homebrew/bin/python3 .venv/bin/python; do
        if is_usable "$python"; then
            "$python" run.py "$@"
            return
        fi
    done
    echo "whaleview needs Python. Get Python 3.13 from https://www.python.org/downloads/macos/" >&2
    echo "Then double-click whaleview.command again." >&2
    return 2
}

start "$@" && exit
status=$?
# Terminal may be set to close the window, and the message with it.
if [ -t 0 ]; then
    echo "Press Return to close."
    read -r _
fi
exit $status
