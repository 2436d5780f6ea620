-- One row for each triplet of a current review.
--
-- DuckDB runs a correlated subquery once for each distinct value that passes the query's filters.
-- So the taxonomy costs little for one hotel, and each phrase is read once for all of them.
create view triplets as
with unnested as (
    select
        * exclude (text, status, reason, rating_raw, num_triplets, extra, triplets),
        unnest(triplets, recursive := true)
    from staging.reviews
),

by_aspect as (
    select
        unnested.*,
        coalesce(reading.standard, lower(aspect)) as aspect_norm,
        case when aspect is null then 'general' else coalesce(reading.category, 'other') end as aspect_category
    from unnested
    left join lateral (
        select any_value(standard) as standard, arg_min(category, (rank, place, -size)) as category
        from taxonomy.standard_phrase(aspect), taxonomy.phrase_terms(standard)
        left join taxonomy.aspects using (term)
    ) as reading on true
)

select
    by_aspect.* exclude (aspect_category),
    coalesce(reading.replacement, aspect_category) as category,
    nullif(reading.addition, coalesce(reading.replacement, aspect_category)) as second_category
from by_aspect
left join lateral (
    select
        arg_min(category, (place, -size, category)) filter (list_contains(replaces, aspect_category)) as replacement,
        arg_min(category, (place, -size, category)) filter (adds) as addition
    from taxonomy.standard_phrase(opinion), taxonomy.phrase_terms(standard)
    join taxonomy.opinions using (term)
) as reading on true;

-- One row for each triplet and category that it counts toward.
create view staging.mentions as
from (select * exclude (second_category) replace (unnest([category, second_category]) as category) from triplets)
where category is not null;
