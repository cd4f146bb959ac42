//! Copies a table afresh while the other tables keep flowing.
