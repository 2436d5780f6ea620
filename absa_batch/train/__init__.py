"""Labelled data, the training loop, distillation and evaluation."""
