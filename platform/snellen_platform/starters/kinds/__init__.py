"""The model.py of each kind's kit. They are copied as they stand."""
