"""What a segmentation run writes for people to read."""
