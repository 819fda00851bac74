"""A whole challenge on drawn photos, played through the real queue and real containers."""
