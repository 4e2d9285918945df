#!/bin/sh
# The binary in $REAL, but with a transfer of a second on $IMAGES in place of its demo, which takes minutes.
if [ "$1" = demo ]; then
    shift
    set -- transfer "$IMAGES" --source-classes 0-5 --target-classes 6-11 --size 24 --width 0.25 --epochs 1 --pair-count 100 "$@"
fi
exec "$REAL" "$@"
