"""`challenge.yaml`, and the checking of the data that it names."""
