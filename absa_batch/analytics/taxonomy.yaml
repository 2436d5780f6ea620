# How aspects and opinions become categories. It is applied when you query, so an edit needs no
# rescoring. docs/taxonomy.md explains the rules.
#
# Terms have commas between them, and an opinion term is one word. Write the plain form: capitals,
# -nya, an English plural, drawn-out endings and one-letter typos are handled for you.

departments:
  housekeeping: {en: Housekeeping, id: Tata graha}
  engineering: {en: Engineering, id: Teknik}
  front_office: {en: Front office, id: Kantor depan}
  food_and_beverage: {en: Food and beverage, id: Makanan dan minuman}
  management: {en: Management, id: Manajemen}

categories:
  room:
    label: {en: Room, id: Kamar}
    department: housekeeping
    # Fixtures are broad, so that "pintu kamar mandi" goes to the bathroom.
    broad_aspects: >
      kamar, ruangan, ruang, room, bedroom, suite, kamar tidur, unit, villa, vila, cottage, cabin, kabin, pod, kapsul,
      apartemen, apartment, deluxe, ukuran, size, space, layout, tata letak, tipe,
      pintu, jendela, kunci, lampu, pencahayaan, penerangan, cahaya, lemari, almari, meja, kursi, sofa, karpet,
      dinding, tembok, lantai, plafon, atap, langit, gorden, tirai, korden, balkon, teras,
      colokan, stop kontak, saklar, listrik, cermin, kaca, furnitur, perabot, perabotan,
      ventilasi, sirkulasi, cat, wallpaper, telepon, brankas, kabel, blower, exhaust,
      door, window, key, lock, light, lighting, lamp, wardrobe, desk, table, chair, carpet,
      wall, floor, ceiling, curtain, balcony, terrace, socket, mirror, furniture, ventilation, phone,
      kartu, laci, keramik, ubin, tombol, bohlam, drawer, tile, paint
    aspects: >
      kolong, bed lamp, exhaust fan, kipas pembuang, safety box, sirkulasi udara, air purifier,
      walk in closet, walking closet, closet space

  bedding:
    label: {en: Bed and linen, id: Tempat tidur dan linen}
    department: housekeeping
    aspects: >
      kasur, tempat tidur, ranjang, bantal, guling, selimut, seprai, sarung, handuk, linen, matras,
      dipan, bed, bedcover, bedsheet, springbed, extrabed, bedding, mattress, pillow, blanket, duvet,
      sheet, towel, keset, lap kaki, kain, topper, bath towel, bath mat, cover bed, perlengkapan tidur

  amenities:
    label: {en: Amenities, id: Perlengkapan tamu}
    department: housekeeping
    leading_aspects: teko, ketel, termos, kettle, pemanas air minum, air minum panas, snack
    aspects: >
      perlengkapan, peralatan mandi, alat mandi, amenities, amenity, toiletries, sabun, sampo, sikat, odol,
      pasta gigi, tisu, sandal, snackbox, cemilan, camilan, makanan ringan, air minum, air mineral,
      air putih, gelas, hairdryer, hair dryer, setrika, setrikaan, sajadah, lotion, jubah, bingkisan,
      complimentary, kompliment, soap, shampoo, conditioner, toothbrush, tissue, slipper, bathrobe,
      mineral water, drinking water, minum, aqua, galon, kelengkapan, coklat, makanan kompliment, kit, sisir,
      air kemasan, alas kaki, pouch, compliment, mineral, pernak pernik, mukena, sanitizer, pengering rambut,
      shower gel, shower cap, kulkas, lemari es, lemari pendingin, fridge, refrigerator, minibar, mini bar,
      gantungan, hanger, tempat handuk, tempat sampah, tong sampah, bak sampah, bin, asbak, cangkir,
      bathroom set, shower kit, bath kit

  # This stands before cleanliness, so that a pest counts here first and there second.
  safety:
    label: {en: Pests and safety, id: Hama dan keamanan}
    department: management
    aspects: >
      keamanan, kecoa, tikus, kutu, semut, nyamuk, serangga, lalat, tungau, cicak, rayap, ulat, binatang,
      pencurian, maling, cctv, safety, cockroach, cockroaches, rat, bug, bedbug, bed bug, ant,
      mosquito, mosquitoes, insect, theft, protokol kesehatan, prokes
    opinions: >
      kecoa, tikus, kutu, semut, nyamuk, serangga, lalat, tungau, cicak, rayap, ulat, binatang, aman,
      bahaya, berbahaya, dicuri, kehilangan, safe, unsafe, dangerous, stolen, cockroach, cockroaches,
      bug, bedbug, mosquito, mosquitoes
    replaces: [general, room, bathroom]
    adds: true

  cleanliness:
    label: {en: Cleanliness, id: Kebersihan}
    department: housekeeping
    broad_aspects: kebersihan, bersih, kotor, debu, noda, bercak, cleanliness
    aspects: >
      sampah, kotoran, jamur, rambut, kerapian, kerapihan, pembersihan, sanitasi, cleaning, hygiene, sanitation,
      dust, stain, mold, mould, dirt
    opinions: >
      bersih, kebersihan, dibersihkan, bersihkan, dibersihin, kotor, jorok, kumuh, dekil, kusam, debu,
      berdebu, noda, bernoda, bercak, jamur, berjamur, jamuran, kotoran, sampah, higienis, disapu, dipel,
      lumut, berlumut, lumutan, becek, menggenang, tergenang, berkerak, berminyak, lengket, kumal, jijik,
      menjijikkan, rambut, pasir, kecoa, tikus, semut, lalat, serangga, clean, cleaned, dirty, filthy, dusty,
      stain, stained, spotless, moldy, mouldy, hygienic, unclean, disgusting, cleanliness,
      berdaki, karatan, berkarat, membersihkan, berpasir, puntung, kumel, kucel, kerak, menguning, menghitam,
      dikuras, disikat, divakum, cockroach, cockroaches, iler, sawang, flek, belepotan, ngeres,
      terkotor, sebersih, menjamur
    adds: true
    adds_except: [tv]  # There, "bersih" means a clear picture.

  smell:
    label: {en: Smell, id: Bau}
    department: housekeeping
    broad_aspects: bau, aroma, wangi, smell
    aspects: pengharum, pewangi, asap, odor, odour, scent, fragrance
    opinions: >
      bau, berbau, apek, pesing, amis, anyir, wangi, harum, aroma, beraroma, smell, smelly, smelled,
      menyengat, pengap, sumpek, pengharum, pewangi, stink, stinky, musty, odor, odour, fragrant
    adds: true
    adds_except: [bedding]  # A towel that smells is the laundry's matter, and not the air's.

  bathroom:
    label: {en: Bathroom, id: Kamar mandi}
    department: engineering
    broad_aspects: mandi, air, water
    aspects: >
      kamar mandi, toilet, wc, kloset, wastafel, shower, pancuran, keran, bak, bathtub, bath,
      saluran, pembuangan, drainase, flush, bidet, semprotan, selang, gayung, ember, bathroom, restroom,
      washroom, sink, tap, drain, drainage, tub, pipa, tempat bilas, suhu air

  hot_water:
    label: {en: Hot water, id: Air panas}
    department: engineering
    leading_aspects: >
      air panas, air hangat, air anget, pemanas, heater, waterheater, hot water, warm water, hot shower, shower panas,
      shower hangat, air mandi panas, air mandi hangat, water warm, water temperature
    opinions: panas, hangat, dingin, hot, warm, cold, lukewarm
    replaces: [bathroom]

  ac:
    label: {en: Air conditioning, id: AC}
    department: engineering
    leading_aspects: ac
    aspects: >
      pendingin, penyejuk, kipas, suhu, freon, aircon, air con, air conditioner,
      air conditioning, airconditioning, fan, temperature, thermostat, cooling
    opinions: panas, gerah, dingin, kepanasan, hot, cold
    replaces: [room]

  wifi:
    label: {en: Wi-Fi, id: Wi-Fi}
    department: engineering
    leading_aspects: wifi, wi fi, internet
    aspects: sinyal, koneksi, jaringan, hotspot, signal, connection, network

  tv:
    label: {en: TV, id: TV}
    department: engineering
    leading_aspects: tv, televisi, television
    aspects: siaran, channel, netflix, remote, antena, parabola

  noise:
    label: {en: Noise, id: Kebisingan}
    department: engineering
    aspects: >
      suara, kebisingan, bunyi, kedap, peredam, berisik, ketenangan, noise, sound, soundproof,
      soundproofing
    opinions: >
      berisik, bising, gaduh, ribut, kedap, terdengar, kedengaran, tenang, sunyi, hening, noisy, noise,
      loud, quiet, soundproof
    adds: true

  service:
    label: {en: Service, id: Pelayanan}
    department: front_office
    leading_aspects: >
      servis, service, staf, karyawan, pegawai, petugas, pelayan, resepsionis,
      receptionist, waiter, waitress, kak, kakak, mbak, mas, pak, bapak, ibu, bu, bang, abang,
      teteh, bli, mr, ms, mrs, miss, team, tim, crew, kru, manager, manajer, employee, server
    aspects: >
      pelayanan, layanan, pengurus, karyawati, penjaga, satpam, security, sekuriti, front office, front desk, frontdesk, fo, cs,
      customer, housekeeping, house keeping, bellboy, bell boy, bellman, roomboy, room boy, ob, concierge,
      butler, check in, check out, checkin, checkout, cek in, cek out, proses, sambutan, penyambutan,
      keramahan, hospitality, respon, respons, tanggapan, sikap, attitude, penanganan, komunikasi,
      manajemen, management, reception, reservasi, reservation, booking, pemesanan, informasi, info, attendant, doorman, frontliner,
      pemilik, owner, host, orang, people, everyone, bantuan, perhatian, senyum, senyuman, greeting,
      welcome, kerja, kinerja, sdm, barista, bartender, kasir, driver, sopir, terapis, therapist, sales,
      marketing, admin, pramusaji, personnel, pekerja, mereka, teknisi, operator, keramahtamahan, perlakuan, jaga,
      prosedur, pengelola, chek in, chek out, kesopanan, etika, komplain, keluhan, solusi,
      deposit, refund, upgrade, antrian, antrean, request, permintaan, penerima tamu, penerimaan, yang punya, yg punya,
      yang jaga, yg jaga, penunggu, penjagaan, dilayani, melayani, penjelasan, jawaban, koordinasi, administrasi,
      perilaku, sopan santun, tata krama, kompensasi, supervisor, valet, office boy, housekeeper, officer, response,
      communication, assistance, follow up, aturan, peraturan, kebijakan, pesanan, pembayaran, tindak lanjut,
      pengembalian dana, ganti rugi, balasan, spv, policy, payment, behavior, behaviour
    opinions: >
      ramah, sopan, jutek, judes, ketus, cuek, sigap, tanggap, responsif, cekatan, membantu, melayani,
      dilayani, diabaikan, dicuekin, diusir, usir, dibentak, disuruh, suruh, nunggu, menunggu, respon, galak,
      arogan, sombong, direspon, profesional, informatif, senyum,
      friendly, helpful, rude, polite, attentive, welcoming, professional, courteous, unfriendly
    # Whoever is friendly or rude is staff, even under a name that no list has. Things are only "child friendly".
    adds: true
    adds_except: [price, facilities, location, bathroom, amenities, bedding, food, wifi, ac, hot_water, tv]

  food:
    label: {en: Food and drink, id: Makanan dan minuman}
    department: food_and_beverage
    aspects: >
      makanan, makan, sarapan, masakan, menu, hidangan, sajian, rasa, porsi, minuman, restoran,
      resto, kafe, cafe, kopi, teh, roti, nasi, bubur, kue, buah, jus, telur, ayam, mie, soto, sate, sop,
      sup, daging, ikan, sambal, lauk, sayur, bakso, takjil, bukber, iftar, buka puasa, sahur, kuliner,
      jajanan, prasmanan, variasi, varian, citarasa, cita rasa, breakfast, lunch, dinner, brunch, buffet,
      food, meal, dish, drink, beverage, restaurant, dining, bar, coffee, tea, dessert, pastry, cake,
      bread, pizza, pasta, steak, bbq, barbeque, grill, seafood, sushi, dimsum, burger, salad, cocktail,
      mocktail, juice, wine, beer, taste, portion, cuisine, chef, koki, ayce, gelato, es krim, ice cream,
      welcome drink, piring, sendok, penyajian, susu, omelet, omelette, croissant, rendang, bumbu, kantin,
      suguhan, sosis, sayuran, koktail, espresso, salmon, chicken, fish, rice, fruit,
      kambing guling, peralatan makan, alat makan, garpu, gorengan, jamu, cappuccino, waffle, soup, dishes, main course
    opinions: lezat, hambar, asin, gurih, delicious, tasty, yummy, bland

  facilities:
    label: {en: Facilities, id: Fasilitas}
    department: management
    leading_aspects: kolam air, kolam renang air, pool air
    broad_aspects: area, pilihan, fasilitas, facility, facilities, peralatan, alat, equipment
    aspects: >
      kolam, renang, parkir, parkiran, lift, tangga, lobi, lorong, koridor, taman, halaman,
      gym, fitness, spa, sauna, pijat, musala, masjid, ballroom, aula, ruang meeting, ruang rapat, meeting,
      rooftop, lounge, playground, bermain, kids club, kids, wahana, laundry, dapur, dispenser, basement,
      sarana, prasarana, infrastruktur, kebugaran, lapangan, klub, permainan, loker, genset, locker,
      hiburan, musik, aktivitas, kegiatan, shuttle, antar jemput, ruang pertemuan, ruang seminar, ruangan rapat,
      pool, swimming, parking, elevator, stair, lobby, corridor, hallway, garden, ground, massage, jacuzzi,
      hall, club, kitchen, infrastructure, ruang tunggu, ball room, zoo, minizoo, suhu kolam, sound sistem,
      entertainment, music, band, activity, activities, sound system, mice, banquet, pijatan

  location:
    label: {en: Location, id: Lokasi}
    department: management
    broad_aspects: akses, access, letak, posisi, position
    aspects: >
      lokasi, jalan, jarak, alamat, lingkungan, daerah, kawasan, pemandangan,
      panorama, pantai, laut, mall, mal, bandara, stasiun, pusat kota, peta, petunjuk, transportasi,
      location, view, scenery, beach, sea, ocean, sunset, sunrise, airport, neighborhood,
      surrounding, map, jalanan, papan nama, signage, aksesibilitas
    opinions: >
      strategis, dekat, jauh, pusat, dijangkau, diakses, ditemukan, dicari, strategic,
      near, located, central, distance

  price:
    label: {en: Price, id: Harga}
    department: management
    aspects: harga, tarif, biaya, promo, diskon, budget, bayar, price, pricing, rate, cost, value, charge, discount
    opinions: >
      murah, mahal, terjangkau, ekonomis, hemat, kemahalan, sepadan, sebanding, worth, worthit, cheap,
      expensive, affordable, overpriced, pricey, value
    adds: true
    adds_except: [wifi, location]  # There, "terjangkau" means within reach.

  general:
    label: {en: The stay overall, id: Kesan umum}
    department: management
    broad_aspects: >
      hotel, tempat, penginapan, resort, resor, hostel, homestay, wisma, properti, property, place, venue,
      semua, keseluruhan, overall, all, everything, semuanya, segala, lain, selebihnya, pengalaman,
      experience, stay, staycation, menginap, nginap, nginep, liburan, holiday, vacation, time, waktu,
      kunjungan, visit, acara, event, wedding, momen, moment, kesan, kondisi, keadaan, condition, kualitas,
      quality, kenyamanan, comfort, tidur, istirahat, sleep, accommodation, akomodasi, spot, choice,
      secara umum, over all, airy, perawatan, maintenance, foto, sisanya, selain itu, intinya, guest house, losmen,
      masa inap, situasi, airyroom, selebih, udara, bangunan, gedung, building, desain, design, interior, eksterior,
      dekorasi, dekor, decor, decoration, arsitektur, architecture, konsep, concept, tema
    aspects: suasana, nuansa, atmosfer, atmosphere, ambience, ambiance, vibe, environment

  other:
    label: {en: Other, id: Lainnya}
    department: management

# What the `alerts` view looks for in the text itself. A slash separates choices, and "..." stands
# for up to four words.
alerts:
  kinds:
    # Alone, "mice" is nearly always MICE, the meetings trade.
    pests: >
      kecoa, kecoak, coro, tikus, kutu, tungau, tumbila, semut, serangga, rayap, ulat, belatung, lalat,
      nyamuk, kelabang, lipan, cockroach, cockroaches, roach, roaches, rat, bedbug, bed bug, bug,
      ant, flea, maggot, insect, mosquito, mosquitoes,
      saw/seen/found/heard/spotted ... mice/mouse, there is/are/was/were ... mice/mouse,
      mice/mouse running/ran/dropping/infestation, infested with mice, full of mice
    theft: >
      dicuri, tercuri, kecurian, pencurian, pencuri, mencuri, maling, kemalingan, dimaling, dicopet,
      dirampok, dibobol, stolen, stole, theft, thief, thieves, robbed,
      uang/duit/dompet/hp/handphone/laptop/cincin/perhiasan/barang/tas/helm/motor/koper/sepatu ... hilang/ilang/raib,
      kehilangan ... uang/duit/dompet/hp/handphone/laptop/cincin/perhiasan/barang/tas/helm/motor/koper/sepatu,
      money/cash/wallet/phone/laptop/ring/jewelry ... went/gone missing
    danger: >
      kebakaran, korsleting, konslet, korslet, kesetrum, tersetrum, nyetrum, keracunan, berbahaya, bahaya,
      membahayakan, pelecehan, dilecehkan, diintip, mengintip, kamera tersembunyi, ular, terpeleset,
      kepeleset, terluka, roboh, ambruk, terjebak ... lift, tidak/gak/ga/tdk/kurang aman, gas bocor,
      dangerous, unsafe, not safe, caught fire, on fire, a fire broke, electric shock, electrocuted,
      food poisoning, harassed, harassment, assaulted, hidden camera, snake, injured
  denials: >
    tidak, tak, gak, ga, gk, tdk, nggak, ngga, enggak, gaada, gada, bukan, belum, tanpa, bebas, anti, obat,
    raket, takut, khawatir, aman dari, no, not, never, without, free, zero, didn't, didn’t, didnt
  fillers: >
    ada, adanya, pernah, lagi, menemukan, ditemukan, nemu, ketemu, melihat, lihat, liat, terlihat, terjadi,
    merasa, satu, satupun, pun, juga, sama sekali, dari, gangguan, tanda, any, a, single, see, saw, seen,
    find, found, sign, signs, trace, of, from, feel, felt, problem, problems, with
  denials_after: tidak/gak/ga/tdk/nggak ada, gaada, gada, nihil, free
  harmless: >
    gula semut, sarang semut, jalan tikus, mencuri perhatian, mencuri hati, stole my/our heart, stole the show,
    snake fruit, ular tangga, tv/channel/siaran/gambar/layar ... semut,
    tidak/gak/ga/tdk/nggak ada ... hilang/ilang

# Real words that are one slip away from a term: "bintang" (star) is no typo for "binatang" (animal).
not_typos: tidak, bintang, tepat, darah, kotak, karet, jamuan

# Each standard spelling, and the other ways that it is written.
spellings:
  kamar: kmr, kmar, kamr, km, dikamar, kamer, kamat, kanar
  mandi: mndi, mnd
  kamar mandi: kamarmandi
  tempat: tmpt, tmpat, tpt, tmp, tenpat, tampat, temapat
  tidur: tdr
  air: aer
  ac: ace, acc, ase
  makanan: mknan, mknn, makananan
  kebersihan: kebersiah, kbrsihan
  dibersihkan: dbersihkn, dibersihkn, dbersihin
  restoran: restauran
  snack: snak, snek
  bedcover: badcover, bad cover
  harga: hrg, hrga
  pelayanan: playanan, plyanan, pelanan, playann, plynan, pelanyanan, pelayananan, pelayanana, palayanan, pekayanan
  fasilitas: pasilitas, fasilitias, vasilitas
  karyawan: kariawan, kariyawan
  sarapan: serapan, srpan, srpn
  sekuriti: sekurity, securiti, skurity, sikuriti
  manajemen: managemen
  amenities: aminities
  gorden: gordyn, horden, hordeng, hodreng
  telepon: telp, tlp, telfon, telpon, telefon
  stop kontak: stopkontak
  air panas: airpanas
  lift: lif
  bersih: brsh, brsih
  staf: staff, staffs, stafs, stap, stff
  resepsionis: receptionis, recepsionis, reseptionis, resepsion, receptionists, receiptionist,
    reseption, recepcionis, resepsionist, reseptionist, recepsionist, recepcionist
  seprai: sprei, seprei, sprey, sprai, sepray, seprey, spray, sepre
  handuk: anduk
  kloset: closet, closed, klosed
  keran: kran
  suasana: suasanya
  wastafel: westafel, washtafel, washtafle, wastapel
  bathtub: bathtube, bathup, bathub, bathtup
  tv: tivi, tipi, ditv
  televisi: telivisi, ditelevisi
  wifi: wiffi, wify, waifi, wafi
  mbak: mba, mb, mbk
  kak: ka, kk, kaka
  lobi: loby, lobbi
  musala: mushola, musholla, musola, mushalla
  sampo: sampho, shampo, shampoo
  tisu: tissu, tisue
  sandal: sendal
  kecoa: kecoak, coro
  apek: apak
  bau: bauk
  pengap: pengep
  semua: smua
  hangat: anget
  panas: pnas, pns
  dekat: deket, dkt
  breakfast: bf, bfast, breakfest, brekfast, breakfeast
  remote: remot
  channel: chanel, canel
  sinyal: signyal
  tidak: gak, ga, gk, tdk, nggak, ngga, enggak, tak
