"""Text to triplets: checkpoints, the answer grammar, the mT5 stack and the decode loop."""
