"""Whole-review sentiment: the BERT-CNN-GRU of Thomson et al. (2023)."""
