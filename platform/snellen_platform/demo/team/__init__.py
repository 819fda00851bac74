"""What the demo's teams submit. These files run in containers, with NumPy and Pillow alone."""
