"""The `absa-batch` command: arguments in, short messages out."""
