"""What all families share: the two records, array forms, offsets, copies, intrinsics."""
