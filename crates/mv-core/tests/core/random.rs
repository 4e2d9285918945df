use std::collections::HashSet;

use mv_core::stream;
use rand::RngCore;

#[test]
fn every_argument_changes_the_stream() {
    let mut firsts = HashSet::new();
    for seed in 0..8 {
        for purpose in ["", "\0", "ab", "ba", "shuffle", "shuffle1"] {
            for index in 0..8 {
                assert!(firsts.insert(stream(seed, purpose, index).next_u64()));
            }
        }
    }
}

/// A change here would alter every seeded result. The value comes from a separate ChaCha8 written in Python.
#[test]
fn streams_never_change() {
    assert_eq!(stream(42, "shuffle", 3).next_u64(), 0xd1e5_0167_28c4_9a24);
}
