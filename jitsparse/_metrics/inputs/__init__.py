"""Labels, exclusions, weights and conventions, read and checked."""
