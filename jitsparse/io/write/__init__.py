"""From columns to serialized records, and from those to a file."""
