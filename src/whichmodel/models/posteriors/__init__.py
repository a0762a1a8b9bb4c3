"""Ways to a posterior, from the exact to the general."""
