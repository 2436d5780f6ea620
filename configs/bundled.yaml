# The bundled model: absa-batch distill configs/bundled.yaml --out runs/bundled --workers 2
# Paths are relative to the working directory. docs/model.md says what goes in data/.
seed: 1
dev: data/airy/dev.txt

tagger:
  encoder: FacebookAI/xlm-roberta-large
  layers: 18
  frozen_layers: 4
  rank: 32
  # Airy's annotators pass over complaints that are told as a story. The style `full` labels them,
  # and `air` is theirs.
  train:
    - {path: data/airy/train.txt, style: air}
    - {path: configs/invented.jsonl, style: full}
    - {path: data/english/oats_hotels/train.txt, style: full, examples: 500, max_span_words: 5}
  learning_rate: 7.0e-4
  head_learning_rate: 1.0e-3
  schedule: {epochs: 5, batch_tokens: 256, accumulation: 2, warmup: 0.05, decay: 0.8}

models: {bundled: 1}

# Hotels whose id hashes below '3' are kept out of training, to test on.
unlabelled:
  - {path: data/more_texts.parquet, where: "origin = 'airy'", windows: 40000, style: full, sure: 0.97,
     threshold: 0.6, complaints: 3}
  - path: data/reviews/*.parquet
    where: rating <= 2 and md5(hotel_id) >= '3'
    windows: 19000
    style: full
    tagger_weight: 5
    complaints: 5
    silent_share: 0.2
  - path: data/reviews/*.parquet
    where: rating in (3, 4) and md5(hotel_id) >= '3'
    windows: 5000
    style: full
    tagger_weight: 3
    complaints: 2
  - path: data/reviews/*.parquet
    where: rating = 5 and md5(hotel_id) >= '3'
    windows: 6500
    style: full
    sure: 0.97
    tagger_weight: 3
    threshold: 0.4
  - path: data/reviews/*.parquet
    where: rating <= 3 and md5(hotel_id) >= '3' and text ilike '% the %'
    windows: 2000
    style: full
    tagger_weight: 9
    complaints: 4
    silent_share: 0.5

# The teachers pass over half of all requests, as Airy's annotators do. The student learns from the other half.
complaint_cues: [tolong, tlg, tlng, mohon, harap, perlu, butuh, sebaiknya, harusnya, seharusnya, ditingkatkan,
  tingkatkan, diperbaiki, perbaiki, dibersihkan, diperhatikan, sayang, sayangnya, minusnya, kecuali]

student:
  languages: [id, en]
  start_from: bundled
  train:
    - {path: data/airy/train.txt, repeats: 2}
    - {path: configs/invented.jsonl, repeats: 3}
    - {path: data/english/oats_hotels/train.txt, max_span_words: 5}
  recombined: {examples: 2500, negation: tidak, negated_share: 0.15}
  swap_rate: 0.15
  roughened: {share: 0.45, lexicon: data/lexicons/indocollex_informal_formal.tsv}
  resegment_rate: 0.02
  min_confidence: 0.25
  matrix_learning_rate: 1.6e-3
  learning_rate: 6.0e-3
  schedule: {epochs: 8, batch_tokens: 1750, accumulation: 2, warmup: 0.03, decay: 0.8}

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
  air: [aer]
  ada: [adaa]
  apa: [apah]
  atau: [ato, atw]
  agak: [agk, rada]
  baik: [baek, baikk]
  begitu: [gitu, bgtu]
  buat: [bwt, bt]
  cukup: [ckp, ckup]
  datang: [dtg, dateng]
  dingin: [dngin, dgin]
  enak: [enk, enakk, uenak]
  fasilitas: [fasilitass, fslts]
  hangat: [anget]
  jangan: [jgn, jngn]
  jalan: [jln]
  jelek: [jlk, jelekk]
  kotor: [ktr, kotorr]
  makanan: [mknan, mkanan, makann]
  makan: [mkn]
  memang: [emang, emg, mmg]
  menginap: [nginep, nginap, mnginap]
  nyaman: [nyamann, nyman, nymn]
  orang: [org, orng]
  padahal: [pdhl, pdhal]
  panas: [pnas, pns]
  pelayanan: [playanan, plyanan, pelayanaan]
  pelayanannya: [pelayananya, playanannya, pelayanannyaa]
  ramah: [ramahh, rmah]
  ramai: [rame]
  sarapan: [srapan, srpn]
  sekarang: [skrg, skrng]
  semoga: [smoga, smg]
  terus: [trs, trus]
  tetap: [ttp, tetep]
  terima kasih: [makasih, trims, tks, mksh]
  tolong: [tlg, tlng]
  waktu: [wkt, wktu]
