-- One row for each hotel and category: its complaint rate against other hotels' reviews, pooled.

create macro competitor_gaps(hotel, competitors, since := null, until := null) as table
with pairs as (
    select
        hotel as hotel_id,
        category,
        sum(if(counts.hotel_id = hotel, negative, 0))::bigint as complaints,
        sum(if(counts.hotel_id = hotel, hotel_reviews, 0))::bigint as reviews,
        sum(if(counts.hotel_id = hotel, 0, negative))::bigint as other_complaints,
        sum(if(counts.hotel_id = hotel, 0, hotel_reviews))::bigint as other_reviews
    from staging.counts(since, until, list_append(competitors, hotel)) as counts
    group by category
)
from staging.compared('pairs');

-- Against the other hotels that share its value of a kept column, or with null against all others.
create macro peer_gaps(kept_column, since := null, until := null) as table
with groups as (
    select hotel_id, if(kept_column is null, 'all', mode(staging.kept(extra, kept_column))) as peers
    from staging.reviews
    group by hotel_id
),

pairs as (
    select
        hotel_id,
        category,
        peers,
        negative as complaints,
        hotel_reviews as reviews,
        (sum(negative) over alike - negative)::bigint as other_complaints,
        (sum(hotel_reviews) over alike - hotel_reviews)::bigint as other_reviews
    from staging.counts(since, until)
    join groups using (hotel_id)
    where peers is not null
    window alike as (partition by peers, category)
)
from staging.compared('pairs');
