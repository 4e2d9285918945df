//! Progress, seeded random streams, atomic writes and the model file shared by the multiverse crates.
