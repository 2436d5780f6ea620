# Where the paper's stage-by-stage search ended.
model: google/mt5-base
train: data/airy/train.txt
dev: data/airy/dev.txt
tasks: [single, basic, advanced]
prompt: prefix
answer: lego
supplementary: {pos: data/indonlu/posp.txt}
languages: [id]
max_words: 100
learning_rate: 3.0e-4
schedule: {epochs: 10, batch_size: 8, accumulation: 2, warmup: 0, decay: 1}
