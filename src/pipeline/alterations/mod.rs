//! Makes an altered definition take effect at its place in the stream.
