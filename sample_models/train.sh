#!/usr/bin/env bash
# Trains sample models again: train.sh DATA [NAME...]
# DATA holds cornell/clips, cornell/labels.csv, recordings/ and confusers/; see docs/models.md.
set -euo pipefail
data=$1
shift
[ $# -gt 0 ] || set -- thesis-gmm thesis-frame-gmms thesis-hmm thesis-left-right psk-svm \
  upcall-gmm-hmm upcall-hmm

clips="Trained on the clips of the 2013 Marinexplore and Cornell University Whale Detection \
Challenge, labelled by Cornell's analysts. Data courtesy of and copyrighted by Cornell University \
and the Cornell Research Foundation, licensed for educational and non-profit use only."
recordings="Also on Stellwagen Bank recordings of the DCLDE 2013 workshop with its analysts' labels, \
background and song from the MeridianOSmOSE benchmark, humpback song from the acodet project (MIT) \
and jpam (GPL-3.0), humpbacks and bowheads from the Watkins Marine Mammal Sound Database (Woods Hole \
Oceanographic Institution), and ships from DeepShip."

for name in "$@"; do
  options=(--set "credit=$clips")
  if [[ $name = upcall-* ]]; then
    options=(--set "credit=$clips $recordings" --folds 3 --recordings "$data/recordings"
      --annotations "$data/recordings/upcalls/annotations.csv")
    # Nobody checked the other confusers for right whales.
    for folder in song watkins ships; do options+=(--recordings "$data/confusers/$folder"); done
  fi
  whaleview train "$data/cornell/clips" --labels "$data/cornell/labels.csv" --recipe "$name" \
    "${options[@]}" --out "$(dirname "$0")/$name.h5"
  if [[ $name != upcall-* ]]; then
    python "$(dirname "$0")/measure_scans.py" "$(dirname "$0")/$name.h5" "$data/recordings/upcalls"
  fi
done
