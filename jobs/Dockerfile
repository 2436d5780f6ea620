# From the root of the checkout: docker build -f jobs/Dockerfile -t absa-batch .
FROM rayproject/ray:2.61.0-py311-gpu
WORKDIR /home/ray/absa-batch
COPY --chown=ray pyproject.toml constraints.txt README.md ./
COPY --chown=ray absa_batch absa_batch
COPY --chown=ray jobs jobs
RUN pip install --no-cache-dir --constraint constraints.txt '.[train]'
