#!/bin/sh
# Stands in for the binary: records its arguments, draws empty plots and a report, and prints the reply.json in its --out folder.
# `eval knn` prints replies/FIT.json, for its value of --fit.
set -eu
for argument; do
    if [ "${previous:-}" = --out ]; then out=$argument; fi
    if [ "${previous:-}" = --fit ]; then fit=$argument; fi
    previous=$argument
done
printf '[%s]' "$@" >>calls.log
echo >>calls.log
case $1 in
eval) exec cat "replies/$fit.json" ;;
draw)
    mkdir -p "$out"
    echo '<svg><title>Balls</title></svg>' >"$out/balls.svg"
    exec printf '{"files": ["%s/balls.svg"]}' "$out"
    ;;
esac
if [ ! -f "$out/reply.json" ]; then
    echo 'error: the loss stopped being finite' >&2
    exit 1
fi
touch "$out/kernel-spectrum.svg" "$out/fisher-spectrum.svg"
echo "<html><h1>Its title</h1><main><p>Details of ${out##*/}</p></main></html>" >"$out/report.html"
cat "$out/reply.json"
