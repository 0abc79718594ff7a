"""Operations that move elements into new memory, and compute nothing."""
