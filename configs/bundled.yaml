# The bundled model: absa-batch distill configs/bundled.yaml --out runs/bundled
# Paths are relative to the working directory. docs/model.md says what goes in data/.
seed: 1
train: data/airy/train.txt
dev: data/airy/dev.txt

teacher:
  encoder: FacebookAI/xlm-roberta-base
  layers: 10
  frozen_layers: 2
  learning_rate: 6.0e-5
  head_learning_rate: 1.0e-3
  schedule: {epochs: 5, batch_tokens: 448, warmup: 0.06, decay: 0.8}

# Complaints are rare in the map-site reviews, so low ratings get a share of their own.
# Hotels whose id hashes below '3' are kept out of training, to test on.
unlabelled:
  - {path: data/more_texts.parquet, where: "origin = 'airy'", windows: 40000}
  - {path: data/more_texts.parquet, where: "origin <> 'airy'", windows: 10000}
  - {path: data/reviews/*.parquet, where: "rating <= 3 and md5(hotel_id) >= '3'", windows: 14000}
  - {path: data/reviews/*.parquet, where: "rating > 3 and md5(hotel_id) >= '3'", windows: 26000}

student:
  languages: [id, en]
  vocab_size: 5000
  width: 192
  heads: 6
  feed_forward_width: 384
  encoder_layers: 4
  decoder_layers: 2
  gold_repeats: 3
  recombined: {examples: 4000, from_epoch: 3, negation: tidak, negated_share: 0.15}
  respell_rate: 0.3
  resegment_rate: 0.04
  tagging_weight: 1.0
  matrix_learning_rate: 2.0e-3
  learning_rate: 8.0e-3
  weight_decay: 0.05
  schedule: {epochs: 6, batch_tokens: 3500, warmup: 0.02, decay: 0.7}

# Standard words and how guests type them. None of the informal forms is an English word.
spelling:
  tidak: [gak, ga, tdk, nggak, gk, ngga, g, enggak, engga, ndak, nda, kagak, tak, tida, ngak]
  tetapi: [tapi, tp, tpi]
  yang: [yg, yng]
  kamar: [kmr, kmar, kamr]
  kamarnya: [kmrnya, kmrny, kamarny, kmarnya, kamarx]
  mandi: [mndi, mnd]
  banget: [bgt, bngt, bangett, bangettt, bget, bnget, bgtt, bingit]
  sangat: [sgt, sngt, sangatt, sngat]
  dengan: [dgn, dg, dngn]
  dan: [dn]
  saya: [sy, sya, aq, gw, gue]
  juga: [jg, jga]
  kurang: [krg, krng, kurg, krang]
  sudah: [udah, sdh, udh, uda, dah]
  belum: [blm, belom, blum]
  untuk: [utk, untk]
  karena: [krn, karna, krna]
  saja: [aja, aj, sj, ajah]
  bisa: [bs, bsa]
  dapat: [dpt, dapet]
  bagus: [bgs, baguss, bagusss, bgus]
  bersih: [brsh, brsih, bersihh]
  banyak: [byk, bnyk, bnyak]
  tempat: [tmpt, tmpat, tpt]
  tempatnya: [tmptnya, tmpatnya]
  tidur: [tdr]
  dari: [dr, dri]
  dalam: [dlm, dalem]
  lagi: [lg, lgi]
  kalau: [kalo, klo, kl, klu, klau]
  jadi: [jd, jdi]
  sama: [sm, sma]
  sampai: [sampe, smp, smpe, ampe]
  dekat: [deket, dkt]
  nya: [ny]
  oke: [okee, okey, okeh]
  mantap: [mantab, mantul, mantep, mantapp, mantappp]
  lumayan: [lmyn, mayan]
  cuma: [cuman, cm, cma]
  hanya: [hny, hnya]
  terlalu: [trlalu, tll, trll]
  sedikit: [sdkt, dikit, sdikit]
  lebih: [lbh]
  seperti: [spt, sprti, kyk]
  harga: [hrg]
  malam: [mlm, malem]
  pakai: [pake, pke]
  cepat: [cepet, cpt]
  benar: [bener, bnr]
  semua: [smua]
  masih: [msh]
  harus: [hrs]
  sekali: [skali, sekalii]
  tidak ada: [gada, gaada, gakada]
  tidak bisa: [gabisa, gbs, gakbisa]
  seprai: [sprei, seprei, sprey, sprai]
