"""Operations that work element by element, on operands that are broadcast together."""
