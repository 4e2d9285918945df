//! Protocols and figures of merit for similarity scorers.
