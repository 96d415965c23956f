"""What running any model needs: devices, batching, ONNX sessions, int8 graphs and model files."""
