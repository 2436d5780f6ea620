# Distil your own fine-tuned model into one as fast as the bundled one.
dev: data/airy/dev.txt
models: {runs/mine: 1}
unlabelled:
  - {path: data/reviews/*.parquet, windows: 90000}
student:
  languages: [id]
  # For another domain or language, drop this line, and the student learns a vocabulary of its own.
  start_from: bundled
  train: [{path: data/airy/train.txt, repeats: 3}]
  roughened: {share: 0.3}
  resegment_rate: 0.02
  schedule: {epochs: 5, batch_tokens: 3500, warmup: 0.03, decay: 0.8}
