#!/bin/sh
# Stands in for a Criterion program. Its one benchmark takes the nanoseconds on the next line of the file `times`.
folder=$CRITERION_HOME/kernel/forward/new
mkdir -p "$folder"
echo '{"full_id": "kernel/forward"}' >"$folder/benchmark.json"
echo "{\"iters\": [1, 2], \"times\": [9e9, $(($(head -n 1 times) * 2))]}" >"$folder/sample.json"
tail -n +2 times >rest && mv rest times
