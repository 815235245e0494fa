//! Pinned outside programs: find, install and run.
