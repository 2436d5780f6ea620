# LEGO prompts and answers on an English benchmark, cut down to what two cores can train.
model: google/flan-t5-base
train: data/english/aste_v2/14res/train_triplets.txt
dev: data/english/aste_v2/14res/dev_triplets.txt
tasks: [advanced]
prompt: lego
answer: lego
lowercase: false
languages: [en]
max_words: 100
learning_rate: 3.0e-4
dropout: 0
schedule: {epochs: 4, batch_size: 16, warmup: 0.03, decay: 0.8}
