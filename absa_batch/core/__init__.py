"""Records, words, metrics and settings that every other room shares."""
