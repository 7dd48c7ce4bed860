"""What every model shares: the device, batched layers, the loop and its progress."""
