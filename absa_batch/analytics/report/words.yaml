# Every sentence of the report, in English and Indonesian.
title: {en: What guests say, id: Kata para tamu}
allHotels: {en: All hotels, id: Semua hotel}
hotel: {en: Hotel, id: Hotel}
findHotel: {en: Find a hotel, id: Cari hotel}
hotels: {en: hotels, id: hotel}
reviews: {en: reviews, id: ulasan}
reviewsRead: {en: with text that was read, id: dengan teks yang terbaca}
meanRating: {en: mean rating out of 5, id: rata-rata nilai dari 5}
heatMap: {en: Complaints by hotel and category, id: Keluhan per hotel dan kategori}
heatMapNote:
  en: The percentage of each hotel's reviews that complain. Choose a column to sort by it, or a hotel to open it. Hotels with under 10 reviews are not coloured.
  id: Persentase ulasan tiap hotel yang berisi keluhan. Pilih kolom untuk mengurutkan, atau hotel untuk membukanya. Hotel dengan kurang dari 10 ulasan tidak diwarnai.
movers: {en: What changed, id: Apa yang berubah}
moversNote:
  en: "Complaints from {0} to {1}, against the period from {2}. Only changes beyond chance are listed."
  id: "Keluhan dari {0} sampai {1}, dibandingkan periode sejak {2}. Hanya perubahan yang bukan kebetulan."
noMovers: {en: Nothing changed beyond chance., id: Tidak ada perubahan yang berarti.}
worse: {en: Worse, id: Memburuk}
better: {en: Better, id: Membaik}
unclear: {en: No clear gap, id: Tak jelas beda}
trails: {en: Behind, id: Tertinggal}
leads: {en: Ahead, id: Unggul}
outOf: {en: "{0} of {1} reviews", id: "{0} dari {1} ulasan"}
fromTo: {en: "{0} before, {1} now", id: "sebelumnya {0}, kini {1}"}
alerts: {en: "Pests, theft and danger", id: "Hama, pencurian, dan bahaya"}
alertsNote:
  en: The latest of {0} mentions, found by their words. Read each before acting on it.
  id: Yang terbaru dari {0} sebutan, ditemukan dari kata-katanya. Baca dahulu sebelum bertindak.
noAlerts: {en: No guest reported any., id: Tidak ada tamu yang melaporkannya.}
pests: {en: Pests, id: Hama}
theft: {en: Theft, id: Pencurian}
danger: {en: Danger, id: Bahaya}
categories: {en: Complaints and praise, id: Keluhan dan pujian}
categoriesNote:
  en: The share of this hotel's {0} reviews. In brackets, the range in which the complaint rate likely lies (95%).
  id: Bagian dari {0} ulasan hotel ini. Dalam kurung, rentang kemungkinan tingkat keluhan (95%).
category: {en: Category, id: Kategori}
complaints: {en: Complaints, id: Keluhan}
praise: {en: Praise, id: Pujian}
topComplaints: {en: "Top complaints, in guests' words", id: "Keluhan utama, menurut tamu"}
topPraise: {en: What guests like, id: Yang disukai tamu}
none: {en: None in this period., id: Tidak ada pada periode ini.}
trends: {en: Complaints by month, id: Keluhan per bulan}
trendsNote:
  en: The band is the likely range (95%). It is wide in months with few reviews.
  id: Area berwarna adalah rentang kemungkinan (95%), yang melebar pada bulan dengan sedikit ulasan.
gaps: {en: Against other hotels, id: Dibandingkan hotel lain}
gapsNote: {en: "Complaint rates, against {0} reviews of {1}.", id: "Tingkat keluhan, dibandingkan {0} ulasan {1}."}
inCity: {en: "other hotels in {0}", id: "hotel lain di {0}"}
inPortfolio: {en: all the other hotels, id: semua hotel lain}
thisHotel: {en: This hotel, id: Hotel ini}
others: {en: Others, id: Lainnya}
fixes: {en: Where ratings are lost, id: Di mana nilai berkurang}
fixesNote:
  en: This is an association, not a promise. Guests who complain of one thing often complain of others too.
  id: Ini keterkaitan, bukan jaminan. Tamu yang mengeluhkan satu hal sering mengeluhkan hal lain juga.
fix:
  en: "{0} guests who complained gave {1} on average, and the others {2}. That goes with {3} of the hotel's rating."
  id: "{0} tamu yang mengeluh memberi rata-rata {1}, tamu lain {2}. Ini setara {3} dari nilai hotel."
footer:
  en: A language model read these reviews, and it sometimes errs. The quotes are the guests' own words. Made with absa-batch.
  id: Ulasan ini dibaca oleh model bahasa, yang kadang keliru. Kutipan adalah kata-kata tamu sendiri. Dibuat dengan absa-batch.
