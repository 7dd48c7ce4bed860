"""The methods that Bi-DFCL is compared with. Each is a loss over the shared `Lab`, or trees."""
