"""Operations that combine, compare or order the elements along dimensions."""
