"""TensorFlow's serialized tensors."""
