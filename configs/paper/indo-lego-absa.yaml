# Indo LEGO-ABSA's final recipe, which the paper also calls vanilla LEGO-ABSA.
model: google/mt5-base
train: data/airy/train.txt
dev: data/airy/dev.txt
tasks: [single, basic, advanced]
prompt: lego
answer: lego
languages: [id]
max_words: 100
learning_rate: 3.0e-4
schedule: {epochs: 10, batch_size: 8, accumulation: 2, warmup: 0, decay: 1}
