#!/bin/sh
# Stands in for `cargo build`: records its arguments and reports the program in $BUILT.
echo "$@" >cargo.log
echo '{"reason": "compiler-artifact", "executable": null}'
echo "{\"reason\": \"compiler-artifact\", \"executable\": \"$BUILT\"}"
echo '{"reason": "build-finished", "success": true}'
