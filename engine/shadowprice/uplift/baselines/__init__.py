"""The methods that Bi-DFCL is compared with. Each is a loss for `PaperTrainer`, or trees."""
