"""What all families share: the two storages, array forms, offsets, copies, intrinsics."""
