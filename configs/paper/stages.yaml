# The paper's search, then its two tables: absa-batch compare configs/paper/stages.yaml --out runs/stages
base:
  model: google/mt5-base
  train: data/airy/train.txt
  dev: data/airy/dev.txt
  tasks: [single, basic, advanced]
  prompt: lego
  answer: gas
  free_decoding: true
  languages: [id]
  max_words: 100
  learning_rate: 3.0e-4
  schedule: {epochs: 10, batch_size: 8, accumulation: 2, warmup: 0, decay: 1}

stages:
  model:
    mT5: {}
    mBART: {model: facebook/mbart-large-50}
    XGLM: {model: facebook/xglm-564M}
  tasks:
    single + basic + advanced: {tasks: [single, basic, advanced]}
    basic: {tasks: [basic]}
    advanced: {tasks: [advanced]}
    single + basic: {tasks: [single, basic]}
    single + advanced: {tasks: [single, advanced]}
    basic + advanced: {tasks: [basic, advanced]}
  answer:
    GAS: {answer: gas}
    BARTABSA: {answer: bartabsa}
    LEGO: {answer: lego}
  prompt:
    LEGO: {prompt: lego}
    prefix: {prompt: prefix}
    one token: {prompt: one_token}
  supplementary:
    none: {}
    part of speech: {supplementary: {pos: data/indonlu/posp.txt}}
    document sentiment: {supplementary: {sentiment: data/indonlu/smsa.tsv}}
    emotion: {supplementary: {emotion: data/indonlu/emot.csv}}

test: data/airy/test.txt
rivals:
  Indo LEGO-ABSA: [{answer: lego}]
  GAS-Indonesia:
    - {tasks: [aste], prompt: none, repair: true}
    - {tasks: [uabsa], prompt: none, repair: true}
    - {tasks: [aope], prompt: none, repair: true}
    - {tasks: [ate], prompt: none, repair: true}
    - {tasks: [ote], prompt: none, repair: true}
