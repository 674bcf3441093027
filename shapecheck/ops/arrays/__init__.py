"""Operations that NumPy, torch and Keras share."""
