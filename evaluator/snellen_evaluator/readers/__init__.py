"""Human readers: their reads, how they agree, and how models compare with them."""
