# Thomson et al. (2023): absa-batch train-classifier reviews.csv --config configs/paper/bert-cnn-gru.yaml --out runs/paper
encoder: indobenchmark/indobert-base-p1
layers: 12
preprocessing: paper
head: {filters: 200, filter_size: 3, units: 200, pooling: last, dropout: 0}
l2: {convolution: 0.001, kernel: 0.001, recurrent: 0.001, dense: 0.001}
learning_rate: 1.0e-3
schedule: {epochs: 50, patience: 5, batch_size: 32, warmup: 0, decay: 0}
balance: swap
negative_odds: 1
alpha: 0.1
# These two are read only by `balance: embedding` and `balance: language_model`.
vectors: data/cc.id.300.vec
language_model: indobenchmark/indobert-large-p1
