//! Values, expressions, definitions and transitions, with no I/O, clock or randomness.
