# The paper's baseline, GAS-Indonesia: one model for each task. For another, add --set tasks=[uabsa]
model: google/mt5-base
train: data/airy/train.txt
dev: data/airy/dev.txt
tasks: [aste]
prompt: none
answer: gas
repair: true
free_decoding: true
languages: [id]
max_words: 100
learning_rate: 3.0e-4
schedule: {epochs: 10, batch_size: 8, accumulation: 2, warmup: 0, decay: 1}
