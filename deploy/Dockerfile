# From the repository's root: docker build -f deploy/Dockerfile -t eval-pipeline:staging .
FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md pytest_eval_pipeline.py /source/
COPY eval_pipeline /source/eval_pipeline
# Add the packages that your app and your scorers import.
RUN pip install --no-cache-dir -c /source/constraints.txt /source \
    && useradd --uid 1000 --create-home evals

USER 1000
ENTRYPOINT ["eval-pipeline"]
