"""`python -m absa_batch` is the `absa-batch` command."""

from absa_batch.cli.main import main

if __name__ == "__main__":
    main()
