//! The results of the multiverse workflows, as JSON, tables, plots and HTML.
