#!/bin/sh
# What whaleview's icon runs. Set-up copies this file out of whaleview's folder, and fills in the
# next line, so that it can still say what to do when that folder has gone.
folder=@FOLDER@
python=$folder/.venv/bin/python

tell() {
    if [ "$(uname)" = Darwin ]; then
        osascript -e 'on run texts' -e 'display alert "whaleview" message (item 1 of texts)' \
            -e 'end run' "$1"
    elif command -v zenity; then
        zenity --error --no-markup --title whaleview --text "$1"
    elif command -v kdialog; then
        kdialog --title whaleview --error "$1"
    else
        notify-send whaleview "$1" || xmessage -center "$1"
    fi >/dev/null
    echo "$1" >&2
    exit 2
}

check='import sys; from bootstrap.environment import is_ready; sys.exit(not is_ready())'
if "$python" -I -c "$check" 2>/dev/null; then
    exec "$python" "$folder/.venv/bin/whaleview-window" "$@"
fi

if [ "$(uname)" = Darwin ]; then
    # Terminal shows the progress of set-up, and its errors.
    [ -f "$folder/whaleview.command" ] && exec open -a Terminal "$folder/whaleview.command"
    again="double-click whaleview.command in it"
else
    again="run \"python3 run.py\" in it"
fi
[ -d "$folder" ] && tell "whaleview must be set up again. Open its folder, $folder, and $again."
tell "whaleview's folder is no longer at $folder. Find it, and $again. This icon then works again."
