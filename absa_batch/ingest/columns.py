"""Which column of a dump holds which field."""

import re
from collections.abc import Sequence

from absa_batch.ingest.options import DumpOptions, Field

# Best first. Names are compared whole, so `review_count` and `rating_text` are not the text.
_NAMES: dict[Field, str] = {
    "text": """text review_text teks_ulasan isi_ulasan ulasan review review_body review_content
        review_comment content body comment komentar isi_komentar isi_review teks_review teks reviews
        comments ulasan_tamu guest_review user_review customer_review full_review feedback testimoni
        isi caption snippet""",
    "title": "review_title judul_ulasan judul_review review_headline headline title judul",
    "review_id": "review_id id_ulasan id_review ulasan_id comment_id id",
    "hotel_id": "hotel_id id_hotel kode_hotel hotel_code property_id place_id location_id",
    "hotel_name": """hotel_name nama_hotel hotel property_name property nama_properti place_name
        nama_tempat nama_penginapan penginapan""",
    "source": "source sumber platform site situs",
    "guest": """guest guest_name nama_tamu tamu reviewer reviewer_name user_name nama_pengguna
        nama_pengulas pengulas author author_name user nama_user pengguna nama name""",
    "rating": """rating review_rating reviewer_rating user_rating rating_ulasan review_score
        reviewer_score stars star star_rating bintang score skor nilai penilaian peringkat rate""",
    "review_date": """review_date tanggal_ulasan tgl_ulasan tanggal_review published_at_date
        published_date published_at date_published review_time created_at posted_at date tanggal tgl
        waktu_ulasan waktu publish_at timestamp time at relative_date""",
    "updated_at": "updated_at last_updated modified_at last_modified edited_at updated diperbarui tanggal_update",
    "scraped_at": """scraped_at scraped_at_date scrape_date scraped_date scrape_time crawled_at
        retrieval_date retrieved_at tanggal_scrape tanggal_scraping tanggal_ambil""",
}


def plain(name: str) -> str:
    """`Review Text`, `review-text` and `reviewText` are one name."""
    return re.sub(r"[\W_]+", "", name).casefold()


def sql_name(name: str) -> str:
    """The name that a kept column has in the views."""
    return re.sub(r"\W+", "_", name.strip()).strip("_").lower()


def candidates(header: Sequence[str], options: DumpOptions) -> dict[Field, list[int]]:
    """For each field found, the columns that share its best name: one, unless the header repeats."""
    names = [plain(name) for name in header]
    claimed = {plain(name) for name in options.columns.values()}
    found = {}
    for field, usual in _NAMES.items():
        chosen = options.columns.get(field)
        if chosen == "":
            continue
        # Files differ, so a named column leads the usual ones and does not rule them out.
        wanted = [plain(chosen)] if chosen else []
        wanted += [name for name in map(plain, usual.split()) if name not in claimed]
        if best := next((name for name in wanted if name in names), None):
            found[field] = [i for i, name in enumerate(names) if name == best]
    # Map-site scrapers, which write a place id, call the place's name its title.
    if "placeid" in names and "title" not in claimed and "title" in found and names[found["title"][0]] == "title":
        found.setdefault("hotel_name", found.pop("title"))
    return found
