//! Moves a database's generated keys past those that another has handed out.
