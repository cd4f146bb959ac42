//! The choices that shape a run of the shell.

use std::num::NonZeroUsize;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub rules: Rules,
    pub echo: Echo,
    pub layout: Layout,
    /// Stop at the first failed command, and exit with 2.
    pub stop_at_error: bool,
}

/// Whose rules hold where repsh and isql differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rules {
    #[default]
    Repsh,
    /// `;` sends nothing, a last batch without `go` is not run, and a failed command exits 0.
    Isql,
}

/// Whether a script's input is copied to the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Echo {
    #[default]
    Off,
    BehindPrompts,
    Bare,
}

/// The settings of isql's table layout.
#[derive(Clone, Debug)]
pub struct Layout {
    pub headings: bool,
    /// Repeat the headings after this many rows.
    pub rows_per_heading: Option<NonZeroUsize>,
    pub separator: String,
    pub line_width: usize,
}

impl Default for Layout {
    fn default() -> Self {
        Layout {
            headings: true,
            rows_per_heading: None,
            separator: " ".to_owned(),
            line_width: 80,
        }
    }
}
