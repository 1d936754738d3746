"""Operations on the plain records, in the groups of the docs."""
