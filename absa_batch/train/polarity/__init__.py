"""Training the whole-review classifier, and the paper's augmentations, search and experiment."""
