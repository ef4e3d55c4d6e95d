"""Lightning modules, their data, the Trainer and ranks."""
