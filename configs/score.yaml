# Every setting of `absa-batch score --config FILE`, at its default. Options override the file.

# Reading dumps: docs/dumps.md
columns: {}                # field: column name, as in {text: isi_ulasan, hotel_id: kode}
keep: []                   # other columns to store, as in [city, brand]
hotel: null                # for rows that name no hotel
source: null               # for rows that name no site
rating_scale: null         # 5 or 10
date_order: null           # dmy or mdy
scraped_at: null           # the day that relative dates count back from
time_zone: Asia/Jakarta
encoding: utf-8
max_review_chars: 100000

# The model: docs/model.md
model: null                # a folder, an s3:// address or a hub name
model_format: null         # lego or gas, for a checkpoint that records none
task: aste                 # or uabsa
device: null               # cpu or cuda
precision: null            # int8, bf16 or fp32

# The run: docs/runbook.md
classifier: null           # what train-classifier wrote
workers: null              # Ray actors; 0 scores in this process
check_model: true
max_rejected_share: 0.05
stall_timeout_s: 900
