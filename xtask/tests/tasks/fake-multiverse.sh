#!/bin/sh
# Stands in for the binary: records its arguments, draws empty plots, and prints the reply.json in its --out folder.
set -eu
for argument; do
    if [ "${previous:-}" = --out ]; then out=$argument; fi
    previous=$argument
done
printf '[%s]' "$@" >>calls.log
echo >>calls.log
if [ ! -f "$out/reply.json" ]; then
    echo 'error: the loss stopped being finite' >&2
    exit 1
fi
touch "$out/kernel-spectrum.svg" "$out/fisher-spectrum.svg"
cat "$out/reply.json"
