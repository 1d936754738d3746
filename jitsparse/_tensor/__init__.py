"""The sparse container, the checks on what users pass, and converters that need no sort."""
