"""Operations whose result shows the memory of their input."""
