# Adapt the bundled model to your own labels:
#   absa-batch train configs/adapt.yaml --set train=mine/train.jsonl --set dev=mine/dev.jsonl --out runs/mine
model: bundled
train: data/govapp/train.txt
dev: data/govapp/dev.txt
learning_rate: 2.0e-3
schedule: {epochs: 4, batch_size: 32}
