//! Crashes and damage, played out on real files.
