# The bundled model: absa-batch distill configs/bundled.yaml --out runs/bundled --workers 2
# Paths are relative to the working directory. docs/model.md says what goes in data/.
seed: 1
dev: data/airy/dev.txt

# Airy's annotators pass over complaints that are told as a story. The style `full` labels them,
# and `air` is theirs.
taggers:
  - encoder: FacebookAI/xlm-roberta-large
    layers: 18
    frozen_layers: 4
    rank: 32
    train:
      - {path: data/airy/train.txt, style: air}
      - {path: configs/invented.jsonl, style: full}
      - {path: data/english/oats_hotels/train.txt, style: full, examples: 500, max_span_words: 5}
    learning_rate: 7.0e-4
    head_learning_rate: 1.0e-3
    schedule: {epochs: 4, batch_tokens: 384, warmup: 0.05, decay: 0.8, precision: fp32}
  - encoder: FacebookAI/xlm-roberta-large
    layers: 22
    frozen_layers: 6
    rank: 32
    train: [{path: data/airy/train.txt, style: air}]
    learning_rate: 7.0e-4
    head_learning_rate: 1.0e-3
    schedule: {epochs: 5, batch_tokens: 384, warmup: 0.05, decay: 0.8, precision: fp32}

models: {bundled: 1.5}

# Hotels whose id hashes below '3' are kept out of training, to test on.
unlabelled:
  - {path: data/more_texts.parquet, where: "origin = 'airy'", windows: 40000, style: full, sure: 0.85,
     tagger_weights: [1, 1], threshold: 0.6}
  - {path: data/more_texts.parquet, where: "origin != 'airy'", windows: 11000, style: full,
     tagger_weights: [3], threshold: 0.6}
  - path: data/reviews/*.parquet
    where: rating <= 2 and md5(hotel_id) >= '3'
    windows: 12000
    style: full
    tagger_weights: [5]
    complaints: 5
    silent_share: 0.2
  - path: data/reviews/*.parquet
    where: rating in (3, 4) and md5(hotel_id) >= '3'
    windows: 2000
    style: full
    tagger_weights: [3]
    complaints: 2
  - path: data/reviews/*.parquet
    where: rating = 5 and md5(hotel_id) >= '3'
    windows: 2500
    style: full
    sure: 0.85
    tagger_weights: [3]
    threshold: 0.4
  - path: data/reviews/*.parquet
    where: rating <= 3 and md5(hotel_id) >= '3' and text ilike '% the %'
    windows: 1000
    style: full
    tagger_weights: [9]
    complaints: 4
    silent_share: 0.5

topics:
  odds: 25
  words:
    - ac pendingin kipas
    - panas hangat heater pemanas
    - bau berbau apek pengap pesing aroma pewangi pengharum smell
    - kotor bersih kebersihan dibersihkan bersihkan jorok debu berdebu noda kecoa kecoak jamur dirty
    - handuk anduk seprai selimut bantal kasur bed linen towel
    - pelayanan layanan service staf staff resepsionis receptionist karyawan pegawai petugas penjaga cs ramah check cek
    - sarapan breakfast makanan makan menu food
    - tv televisi channel chanel siaran remote remot
    - wifi internet sinyal koneksi

doubts: [0.45, 0.8, 1.3, 2.5]

student:
  languages: [id, en]
  start_from: bundled
  train:
    - {path: data/airy/train.txt, repeats: 2}
    - {path: configs/invented.jsonl, repeats: 2}
    - {path: data/english/oats_hotels/train.txt, max_span_words: 5}
  recombined: {examples: 2500, negation: tidak, negated_share: 0.15}
  swap_rate: 0.1
  roughened: {share: 0.4, tidied_share: 0.4, lexicon: data/lexicons/indocollex_informal_formal.tsv}
  resegment_rate: 0.02
  min_confidence: 0.33
  compiled: true
  matrix_learning_rate: 1.0e-3
  learning_rate: 4.0e-3
  schedule: {epochs: 6, batch_tokens: 2000, accumulation: 4, warmup: 0.03, decay: 0.95}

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
