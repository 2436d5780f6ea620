"""`absa-batch train` as a Ray job. docs/clusters.md shows how to submit it."""

import sys

from absa_batch.cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    main()
