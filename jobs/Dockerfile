# From the root of the checkout: docker build -f jobs/Dockerfile -t absa-batch .
# The image has the compiler that pycld2 and gensim need, and torch's wheel brings CUDA.
FROM python:3.14
RUN useradd --create-home ray
WORKDIR /home/ray/absa-batch
COPY --chown=ray pyproject.toml constraints.txt README.md ./
COPY --chown=ray absa_batch absa_batch
COPY --chown=ray jobs jobs
COPY --chown=ray scripts scripts
RUN pip install --no-cache-dir --constraint constraints.txt '.[train]' && scripts/install-gensim && chown ray .
USER ray
