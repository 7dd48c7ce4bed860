"""Several campaigns on one audience, under one budget and contact caps, send after send."""
