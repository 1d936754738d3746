"""From paths and URLs to blocks of serialized records."""
