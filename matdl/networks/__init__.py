"""Plain torch modules, and image augmentation."""
